//! Splits text into lines and tokens. A token is a slice of the source, so it knows where it is.

use core::ops::Range;

use super::error::{Parsed, Problem, problem};

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy)]
pub(super) struct Source<'a>(&'a str);

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        Source(text)
    }

    /// Each line's number and tokens.
    pub fn lines(self) -> impl Iterator<Item = (u32, Tokens<'a>)> {
        (1..=u32::MAX).zip(self.0.split('\n')).map(|(number, line)| {
            // Files that were joined together have a mark on more than their first line.
            let line = line.trim_start_matches(BYTE_ORDER_MARK);
            (number, Tokens(before_comment(line).trim_end_matches(is_blank)))
        })
    }

    pub fn span(self, token: &str) -> Range<usize> {
        let start = token.as_ptr().addr() - self.0.as_ptr().addr();
        start..start + token.len()
    }

    /// The line and column of `token`.
    pub fn position(self, token: &str) -> (usize, usize) {
        let before = &self.0[..self.span(token).start];
        let in_line = before.rsplit('\n').next().unwrap_or(before).trim_start_matches(BYTE_ORDER_MARK);
        (before.matches('\n').count() + 1, in_line.chars().count() + 1)
    }
}

fn before_comment(line: &str) -> &str {
    let mut at = 0;
    while let Some(found) = line[at..].bytes().position(|byte| matches!(byte, b';' | b'"')) {
        at += found;
        if line[at..].starts_with(';') {
            return &line[..at];
        }
        at += string_length(&line[at..]).unwrap_or(1);
    }
    line
}

/// The length of the string that starts `text`, with both quotes, if it is closed.
fn string_length(text: &str) -> Option<usize> {
    let mut escaped = false;
    let is_end = |byte| {
        let ends = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        ends
    };
    text.bytes().skip(1).position(is_end).map(|inner| inner + 2)
}

fn is_blank(c: char) -> bool {
    // Text from a web page has no-break spaces.
    c.is_whitespace()
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.' | '+' | '-')
}

fn is_word(token: &str) -> bool {
    token.starts_with(is_word_char) && token != "->"
}

/// The rest of a line. Whatever is not a word, a string or `->` is a token of one character.
#[derive(Clone, Copy, Default)]
pub(super) struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.0.trim_ascii_start().trim_start();
        let length = match text.chars().next()? {
            '-' if text.starts_with("->") => 2,
            '"' => string_length(text).unwrap_or(1),
            first if is_word_char(first) => text.bytes().take_while(|&byte| is_word_char(byte.into())).count(),
            first => first.len_utf8(),
        };
        let token;
        (token, self.0) = text.split_at(length);
        Some(token)
    }
}

impl<'a> Tokens<'a> {
    pub fn peek(mut self) -> Option<&'a str> {
        self.next()
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Takes the next token if it is `token`.
    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == Some(token) && self.next().is_some()
    }

    pub fn expect(&mut self, token: &str) -> Parsed<'a, ()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&alloc::format!("`{token}`"))) }
    }

    /// Takes a word. `what` describes it for the error.
    pub fn word(&mut self, what: &str) -> Parsed<'a, &'a str> {
        let before = *self;
        self.next().filter(|token| is_word(token)).ok_or_else(|| before.expected(what))
    }

    /// Takes a word and then `mark`, if both come next.
    pub fn word_before(&mut self, mark: &str) -> Option<&'a str> {
        let mut ahead = *self;
        let word = ahead.next().filter(|token| is_word(token) && ahead.eat(mark))?;
        *self = ahead;
        Some(word)
    }

    /// If the line ends in `keyword` and a decimal number, cuts both off and gives the number.
    pub fn split_off_clause(&mut self, keyword: &str) -> Option<Tokens<'a>> {
        let (rest, last) = self.0.rsplit_once(is_blank)?;
        let rest = rest.trim_end_matches(is_blank).strip_suffix(keyword)?;
        // Where the keyword is an operand's name, another name follows it.
        (rest.ends_with(is_blank) && last.bytes().all(|byte| byte.is_ascii_digit())).then(|| {
            self.0 = rest.trim_end_matches(is_blank);
            Tokens(last)
        })
    }

    /// Checks for a character that may be invisible, and would make the words around it look wrong.
    pub fn check_characters(self) -> Parsed<'a, ()> {
        if self.0.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Ok(());
        }
        self.0.matches(|c: char| !c.is_ascii_graphic() && !is_blank(c)).next().map_or(Ok(()), |stray| {
            Err(problem!(stray, "unexpected character `{}`", stray.escape_debug())
                .help("only comments may hold anything but plain ASCII"))
        })
    }

    /// Checks that nothing is left.
    pub fn finish(self) -> Parsed<'a, ()> {
        if self.is_empty() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    fn expected(self, what: &str) -> Problem<'a> {
        let Some(token) = self.peek() else {
            return problem!(self.0, "expected {what}, but the line ends");
        };
        let problem = problem!(token, "expected {what}, but found `{token}`");
        match token {
            "," => problem.help("operands are separated by blanks alone"),
            "#" | "/" => problem.help("a comment starts with `;`"),
            _ => problem,
        }
    }
}
