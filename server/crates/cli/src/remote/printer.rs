//! A run's events as text. What the agent and its commands say goes to standard output, and the
//! account of it to standard error.

use std::collections::VecDeque;

use choir_api::{ApprovalStatus, Event, format};

use super::{plain, say};

#[derive(Debug, PartialEq)]
pub enum Piece {
    Said(String),
    Note(String),
}

/// Calls can run at once. The first is shown as it goes, and each of the others waits its turn.
#[derive(Default)]
pub struct Printer {
    calls: VecDeque<Call>,
    ready: Vec<Piece>,
    is_mid_line: bool,
}

struct Call {
    number: u32,
    held: Vec<Piece>,
    is_over: bool,
}

impl Piece {
    pub fn print(&self) -> std::io::Result<()> {
        match self {
            Self::Said(text) => return say(text),
            Self::Note(note) => eprintln!("• {}", plain(note)),
        }
        Ok(())
    }
}

impl Printer {
    pub fn hear(&mut self, event: &Event, origin: &str) -> Vec<Piece> {
        let said = |text: &str| {
            Piece::Said(plain(&strip_ansi_escapes::strip_str(text.replace('\t', "    "))))
        };
        match event {
            Event::ModelText { text, .. } => self.show(said(text)),
            Event::ToolStarted { call, tool, subject, .. } => {
                let held = vec![Piece::Note(format!("{tool} {subject}"))];
                self.calls.push_back(Call { number: *call, held, is_over: false });
            }
            Event::ToolOutput { call, text, .. } => match self.call(*call) {
                Some(call) => call.held.push(said(text)),
                None => self.show(said(text)),
            },
            Event::ToolFinished { call, exit_code, .. } => {
                if let Some(call) = self.call(*call) {
                    let failure = exit_code.filter(|code| *code != 0);
                    call.held.extend(failure.map(|code| Piece::Note(format!("exit {code}"))));
                    call.is_over = true;
                }
            }
            Event::TurnStarted { .. } | Event::RunReported { .. } => self.end_all(),
            Event::RunChanged { run, .. } if run.status.is_over() => self.end_all(),
            other => note_of(other, origin).into_iter().for_each(|it| self.show(Piece::Note(it))),
        }
        self.show_calls();
        std::mem::take(&mut self.ready)
    }

    fn call(&mut self, number: u32) -> Option<&mut Call> {
        self.calls.iter_mut().find(|call| call.number == number)
    }

    fn end_all(&mut self) {
        self.calls.iter_mut().for_each(|call| call.is_over = true);
        self.show_calls();
        self.end_line();
    }

    fn show_calls(&mut self) {
        while let Some(Call { held, is_over, .. }) = self.calls.front_mut() {
            let (held, is_over) = (std::mem::take(held), *is_over);
            held.into_iter().for_each(|piece| self.show(piece));
            if !is_over {
                break;
            }
            self.calls.pop_front();
            self.end_line();
        }
    }

    fn show(&mut self, piece: Piece) {
        match &piece {
            Piece::Said(text) if text.is_empty() => return,
            Piece::Said(text) => self.is_mid_line = !text.ends_with('\n'),
            Piece::Note(_) => self.end_line(),
        }
        self.ready.push(piece);
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            self.ready.push(Piece::Said("\n".into()));
        }
    }
}

fn note_of(event: &Event, origin: &str) -> Option<String> {
    Some(match event {
        Event::ModelRetry { reason, wait_ms, .. } => {
            format!("{reason}. Trying again in {}.", format::duration(*wait_ms as i64))
        }
        Event::QuestionAsked { question, .. } => {
            format!("{question}\n  Answer in Runs, at {origin}.")
        }
        Event::RunNotice { text, .. } => text.clone(),
        Event::Compacted { .. } => "The conversation was compacted.".into(),
        Event::ApprovalChanged { approval } if approval.status == ApprovalStatus::Pending => {
            format!("Waiting for your approval, at {origin}. {}", approval.reason)
        }
        Event::VerifierFinished { check, .. } => match &check.failure {
            None => format!("verifier {} passed", check.name),
            Some(why) => format!("verifier {} failed. {why}\n{}", check.name, check.log),
        },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_run_at_once_are_shown_one_after_the_other() {
        let run = || String::from("r").into();
        let start = |call| Event::ToolStarted {
            run_id: run(),
            call,
            tool: "execute".into(),
            subject: format!("c{call}"),
        };
        let output =
            |call, text: &str| Event::ToolOutput { run_id: run(), call, text: text.into() };
        let end = |call, code| Event::ToolFinished {
            run_id: run(),
            call,
            failed: code != 0,
            exit_code: Some(code),
        };
        let events = [
            start(1),
            start(2),
            output(2, "b"),
            output(1, "a"),
            end(2, 3),
            output(1, "a"),
            end(1, 0),
        ];
        let mut printer = Printer::default();
        let text = |piece| match piece {
            Piece::Said(text) => text,
            Piece::Note(note) => format!("[{note}]"),
        };
        let shown: String =
            events.iter().flat_map(|event| printer.hear(event, "")).map(text).collect();
        assert_eq!(shown, "[execute c1]aa\n[execute c2]b\n[exit 3]");
    }
}
