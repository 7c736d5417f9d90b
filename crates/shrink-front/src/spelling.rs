//! How messages speak of options, which each front spells in its own way.

use crate::Command;

/// The words of one front.
#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    /// An option, given its keyword and perhaps a value.
    pub option: fn(&str, Option<&str>) -> String,
    /// What options are called.
    pub options: &'static str,
    /// A command.
    pub command: fn(Command) -> String,
    /// What gives the whole of a result that the text shows in part. It takes a singular verb.
    pub whole: &'static str,
    /// The number of the first row.
    pub first_row: usize,
}

/// Keywords and functions, as in Python.
impl Default for Spelling {
    fn default() -> Self {
        Self {
            option: |keyword, value| match value {
                Some(value) => format!("{keyword}=\"{value}\""),
                None => format!("`{keyword}`"),
            },
            options: "options",
            command: |command| format!("`shrink.{command}`"),
            whole: "the result",
            first_row: 0,
        }
    }
}

impl Spelling {
    pub(crate) fn name(&self, keyword: &str) -> String {
        (self.option)(keyword, None)
    }

    pub(crate) fn set(&self, keyword: &str, value: impl ToString) -> String {
        (self.option)(keyword, Some(&value.to_string()))
    }
}
