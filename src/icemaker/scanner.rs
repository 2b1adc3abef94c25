//! Takes a description's text apart, as the parser asks for each piece.

use super::Mistake;
use super::description::Code;

pub struct Scanner<'a> {
    /// It never starts with a space or a comment.
    rest: &'a str,
    pub line: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Scanner<'a> {
        let mut scanner = Scanner { rest: text, line: 1 };
        scanner.take(0);
        scanner
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, mut rest) = (&self.rest[..bytes], self.rest[bytes..].trim_start());
        while rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
        if !rest.is_empty() {
            self.line += self.rest[..self.rest.len() - rest.len()].matches('\n').count();
        }
        self.rest = rest;
        taken
    }

    /// The word or the character that comes next.
    pub fn peek(&self) -> &'a str {
        let word = self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        &self.rest[..word.max(self.rest.chars().next().map_or(0, char::len_utf8))]
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = if token.starts_with(char::is_alphabetic) { self.peek() == token } else { self.is_at(token) };
        if is_next {
            self.take(token.len());
        }
        is_next
    }

    pub fn is_at(&self, symbol: &str) -> bool {
        self.rest.starts_with(symbol)
    }

    pub fn expect(&mut self, token: &str) -> Result<(), Mistake> {
        if self.accept(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T, Mistake> {
        let found = if self.is_done() { "the end of the file".into() } else { format!("`{}`", self.peek()) };
        Mistake::new(self.line, format!("expected {what}, found {found}"))
    }

    pub fn name(&mut self, what: &str) -> Result<&'a str, Mistake> {
        match self.peek() {
            word if word.is_ascii() && word.starts_with(char::is_alphabetic) => Ok(self.take(word.len())),
            _ => self.expected(what),
        }
    }

    pub fn number(&mut self) -> Result<u16, Mistake> {
        let number = self.peek().parse().or_else(|_| self.expected("a number from 0 to 65535"))?;
        self.take(self.peek().len());
        Ok(number)
    }

    /// The Rust between `[[` and the first `]]` that follows white space, so that `a[b[i]]` does not end it.
    pub fn code(&mut self) -> Result<Code, Mistake> {
        if !self.is_at("[[") {
            return self.expected("`[[`");
        }
        let line = self.line;
        let mut ends = self.rest.match_indices("]]").map(|(end, _)| end);
        let Some(end) = ends.find(|&end| self.rest[..end].ends_with(char::is_whitespace)) else {
            return Mistake::new(line, "this `[[` is never closed; `]]` needs white space before it");
        };
        let text = &self.take(end + 2)[2..end];
        if text.split_whitespace().any(|word| word == "[[") {
            return Mistake::new(line, "this `[[` is not closed before the next; `]]` needs white space before it");
        }
        Ok(Code { text: text.into(), line })
    }
}
