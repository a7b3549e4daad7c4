//! Colours and attributes, as SGR sets them.

use std::fmt::Write;

/// Bold, dim, italic, blink, inverse, invisible, struck through and overlined.
const ATTRIBUTES: [u16; 8] = [1, 2, 3, 5, 7, 8, 9, 53];

#[derive(Clone, Copy, Default, PartialEq)]
enum Colour {
    #[default]
    Default,
    /// Of the 16, which bold makes brighter.
    Named(u8),
    Indexed(u8),
    Rgb([u8; 3]),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Style {
    foreground: Colour,
    background: Colour,
    /// A bit for each of `ATTRIBUTES`.
    attributes: u8,
    underline: u8,
}

fn bit(code: u16) -> u8 {
    ATTRIBUTES.iter().position(|one| *one == code).map_or(0, |at| 1 << at)
}

impl Style {
    /// What erasing leaves.
    pub fn background(self) -> Self {
        Self { background: self.background, ..Self::default() }
    }

    pub fn apply(&mut self, parameters: &vte::Params) {
        let mut all = parameters.iter();
        while let Some([code, more @ ..]) = all.next() {
            match *code {
                0 => *self = Self::default(),
                4 => {
                    self.underline =
                        more.first().filter(|kind| **kind <= 5).map_or(1, |kind| *kind as u8)
                }
                21 => self.underline = 2,
                24 => self.underline = 0,
                22 => self.attributes &= !(bit(1) | bit(2)),
                23 | 25 | 27..=29 => self.attributes &= !bit(code - 20),
                55 => self.attributes &= !bit(53),
                30..=37 | 90..=97 => self.foreground = Colour::named(*code),
                40..=47 | 100..=107 => self.background = Colour::named(code - 10),
                39 => self.foreground = Colour::Default,
                49 => self.background = Colour::Default,
                38 | 48 | 58 => {
                    match (code, Colour::extended(more, all.by_ref().map(|it| it[0]))) {
                        (38, Some(colour)) => self.foreground = colour,
                        (48, Some(colour)) => self.background = colour,
                        _ => {}
                    }
                }
                other => self.attributes |= bit(other),
            }
        }
    }

    /// Whatever the style was before.
    pub fn write(self, out: &mut String) {
        out.push_str("\x1b[0");
        for code in ATTRIBUTES.into_iter().filter(|code| self.attributes & bit(*code) != 0) {
            let _ = write!(out, ";{code}");
        }
        let _ = match self.underline {
            0 => Ok(()),
            1 => write!(out, ";4"),
            kind => write!(out, ";4:{kind}"),
        };
        for (colour, base) in [(self.foreground, 30), (self.background, 40)] {
            let _ = match colour {
                Colour::Default => Ok(()),
                Colour::Named(number) => write!(out, ";{}", base + number % 8 + number / 8 * 60),
                Colour::Indexed(number) => write!(out, ";{};5;{number}", base + 8),
                Colour::Rgb([red, green, blue]) => {
                    write!(out, ";{};2;{red};{green};{blue}", base + 8)
                }
            };
        }
        out.push('m');
    }
}

impl Colour {
    fn named(foreground_code: u16) -> Self {
        Self::Named((foreground_code % 10 + foreground_code / 90 * 8) as u8)
    }

    /// Its numbers follow colons, or else semicolons.
    fn extended(after_colons: &[u16], mut following: impl Iterator<Item = u16>) -> Option<Self> {
        let mut next = || following.next().unwrap_or(0) as u8;
        match *after_colons {
            [5, number, ..] => Some(Self::Indexed(number as u8)),
            [2, _, red, green, blue, ..] => Some(Self::Rgb([red, green, blue].map(|it| it as u8))),
            [] => match next() {
                5 => Some(Self::Indexed(next())),
                2 => Some(Self::Rgb([next(), next(), next()])),
                _ => None,
            },
            _ => None,
        }
    }
}
