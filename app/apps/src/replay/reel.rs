//! A run's events, ready to be shown at any moment. A moment is a count of events.

use choir_api::{Envelope, Event, Touch, TouchKind};

use crate::ui::mindmap::{Light, Lights};

#[derive(Default)]
pub struct Reel {
    pub events: Vec<Envelope>,
    /// Each turn's number, and its first moment.
    pub turns: Vec<(u32, usize)>,
    /// Each with the moment that it belongs to, and its node on the map.
    pub touches: Vec<(usize, usize, Touch)>,
}

/// Whether a step stops after it.
fn is_notable(event: &Event) -> bool {
    !matches!(
        event,
        Event::ModelText { .. }
            | Event::ModelThinking { .. }
            | Event::AgentStatusChanged { .. }
            | Event::PolicyDecided { .. }
            | Event::RunConfined { .. }
            | Event::RunReported { .. }
            | Event::CheckpointCreated { .. }
            | Event::TurnStarted { .. }
    )
}

/// Whether history holds all that was written before it.
fn is_boundary(one: &Envelope) -> bool {
    matches!(
        one.event,
        Event::TurnStarted { .. } | Event::CheckpointCreated { .. } | Event::RunReported { .. }
    )
}

fn light_of(Touch { kind, lines, .. }: &Touch, is_fresh: bool) -> Light {
    let (class, verb) = match kind {
        TouchKind::Read => ("read", "Read"),
        TouchKind::Written => ("written", "Changed"),
        TouchKind::Made => ("made", "Made"),
        TouchKind::Removed => ("removed", "Removed"),
        TouchKind::Swept => ("swept", "Searched"),
    };
    let ranges: Vec<String> = lines
        .iter()
        .map(
            |(first, last)| {
                if first == last { first.to_string() } else { format!("{first}–{last}") }
            },
        )
        .collect();
    let note = match &lines[..] {
        [] => verb.into(),
        [(first, last)] if first == last => format!("{verb} line {first}"),
        _ => format!("{verb} lines {}", ranges.join(", ")),
    };
    Light { class, note, line: lines.first().map_or(0, |range| range.0), is_fresh }
}

impl Reel {
    pub fn push(&mut self, envelope: Envelope, mut node_of: impl FnMut(&Touch) -> usize) {
        let moment = self.events.len() + 1;
        match &envelope.event {
            Event::TurnStarted { turn, .. } => self.turns.push((*turn, moment)),
            Event::FilesTouched { touches, .. } => self
                .touches
                .extend(touches.iter().map(|touch| (moment, node_of(touch), touch.clone()))),
            _ => {}
        }
        self.events.push(envelope);
    }

    pub fn step(&self, moment: usize, forwards: bool) -> usize {
        let is_stop = |moment: &usize| is_notable(&self.events[moment - 1].event);
        match forwards {
            true => (moment + 1..=self.events.len()).find(is_stop).unwrap_or(self.events.len()),
            false => (1..moment).rfind(is_stop).unwrap_or(0),
        }
    }

    /// `None` before the first, and for a run that is one command.
    pub fn turn_at(&self, moment: usize) -> Option<u32> {
        self.turns.iter().rfind(|(_, first)| *first <= moment).map(|(turn, _)| *turn)
    }

    /// The last checkpoint that this moment's turn has taken so far, as an event's cursor.
    pub fn turns_checkpoint(&self, moment: usize) -> Option<i64> {
        let own = self.events[..moment]
            .iter()
            .rev()
            .take_while(|one| !matches!(one.event, Event::TurnStarted { .. }));
        own.into_iter()
            .find(|one| matches!(one.event, Event::CheckpointCreated { .. }))
            .map(|one| one.cursor)
    }

    /// History holds a turn's files only as it left them, so once it has written, that is the moment
    /// of the map, the files and a fork.
    pub fn moment_of_files(&self, moment: usize) -> usize {
        let is_summed_up = |at: usize| {
            matches!(self.events.get(at), Some(Envelope { event: Event::FilesTouched { .. }, .. }))
        };
        let is_checkpoint = |one: &Envelope| matches!(one.event, Event::CheckpointCreated { .. });
        let end = if self.events[..moment].last().is_some_and(is_checkpoint) {
            Some(moment)
        } else {
            let mut rest = self.events[moment..]
                .iter()
                .take_while(|one| !matches!(one.event, Event::TurnStarted { .. }));
            rest.position(is_checkpoint)
                .filter(|_| self.has_unrecorded_write(moment))
                .map(|at| moment + at + 1)
        };
        end.map_or(moment, |end| end + usize::from(is_summed_up(end)))
    }

    /// Whether the run is at work in this moment's turn, and has written since its last checkpoint.
    pub fn is_ahead_of_history(&self, moment: usize) -> bool {
        self.has_unrecorded_write(moment) && !self.events[moment..].iter().any(is_boundary)
    }

    fn has_unrecorded_write(&self, moment: usize) -> bool {
        // The touches that come straight after a checkpoint are its own.
        let from = self.events[..moment].iter().rposition(is_boundary).map_or(0, |at| at + 2);
        let is_write = |touch: &Touch| !matches!(touch.kind, TouchKind::Read | TouchKind::Swept);
        self.touches
            .iter()
            .any(|(at, _, touch)| (from + 1..=moment).contains(at) && is_write(touch))
    }

    /// The node that was touched last.
    pub fn focus(&self, moment: usize) -> Option<usize> {
        self.touches[..self.touches.partition_point(|(at, ..)| *at <= moment)]
            .last()
            .map(|(_, node, _)| *node)
    }

    /// The latest touches glow. A file that was changed stays marked so when it is read again.
    /// `is_new` says whether a node was missing when the run began.
    pub fn lights(&self, moment: usize, is_new: impl Fn(usize) -> bool) -> Lights {
        let (past, future) =
            self.touches.split_at(self.touches.partition_point(|(at, ..)| *at <= moment));
        let fresh_from = self.events[..moment]
            .iter()
            .rposition(|one| {
                matches!(one.event, Event::ToolStarted { .. } | Event::TurnStarted { .. })
            })
            .unwrap_or(0);
        let mut latest = std::collections::HashMap::<usize, (&Touch, bool)>::new();
        for (at, node, touch) in past {
            let (is_fresh, is_look) = (*at > fresh_from, |touch: &Touch| {
                matches!(touch.kind, TouchKind::Read | TouchKind::Swept)
            });
            let stays = |(old, was_fresh): &(&Touch, bool)| {
                is_look(touch) && !is_look(old) && (*was_fresh || !is_fresh)
            };
            if !latest.get(node).is_some_and(stays) {
                latest.insert(*node, (touch, is_fresh));
            }
        }
        let unborn = future
            .iter()
            .filter(|(_, node, _)| is_new(*node))
            .map(|(_, node, _)| (*node, Light { class: "unborn", ..Light::default() }));
        unborn
            .chain(
                latest
                    .into_iter()
                    .map(|(node, (touch, is_fresh))| (node, light_of(touch, is_fresh))),
            )
            .collect()
    }
}
