//! Splits Pebble source into words, numbers and punctuation.

use super::Result;

pub struct Tokens<'s> {
    rest: &'s str,
    /// The line of the last token taken.
    pub line: u64,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'s> Tokens<'s> {
    pub fn new(source: &'s str) -> Self {
        Tokens { rest: source.trim_start_matches('\u{feff}'), line: 1 }
    }

    /// The next token, which is empty at the end.
    pub fn peek(&self) -> &'s str {
        let text = self.rest.trim_start();
        let len = match text.chars().next() {
            Some(c) if is_word(c) => text.find(|c| !is_word(c)).unwrap_or(text.len()),
            _ if text.starts_with("==") => 2,
            first => first.map_or(0, char::len_utf8),
        };
        &text[..len]
    }

    pub fn take(&mut self) -> &'s str {
        let token = self.peek();
        let (space, text) = self.rest.split_at(self.rest.len() - self.rest.trim_start().len());
        self.line += space.matches('\n').count() as u64;
        self.rest = &text[token.len()..];
        token
    }

    /// Takes `token` if it is next.
    pub fn accept(&mut self, token: &str) -> bool {
        self.peek() == token && self.take() == token
    }

    pub fn expect(&mut self, wanted: &str) -> Result<()> {
        match self.take() {
            found if found == wanted => Ok(()),
            found => self.fail(format!("expected `{wanted}`, found `{found}`")),
        }
    }

    pub fn name(&mut self) -> Result<&'s str> {
        match self.take() {
            name if name.starts_with(char::is_alphabetic) => Ok(name),
            found => self.fail(format!("expected a name, found `{found}`")),
        }
    }

    /// Takes what comes before item number `index` of a list in brackets. False means that the list has ended.
    pub fn more_items(&mut self, index: usize) -> Result<bool> {
        if index == 0 {
            self.expect("(")?;
        }
        if self.accept(")") {
            return Ok(false);
        }
        if index > 0 {
            self.expect(",")?;
        }
        Ok(true)
    }

    pub fn fail<T>(&self, message: String) -> Result<T> {
        Err(format!("line {}: {message}", self.line).into())
    }
}
