//! Text to tokens.

use super::operators::{INFIX, Operator, Precedence};
use super::{Fault, Span, number, split_quoted, unsupported};
use crate::{Op, ProgramErrorKind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// Whatever starts like a number.
    Number(&'a str),
    /// What is between the quotes.
    String(&'a str),
    Name(&'a str),
    /// A name with its backticks.
    Quoted(&'a str),
    Infix(Op, Precedence),
    /// `@`.
    At,
    /// `=`, or `+=` and its kin.
    Assign(Option<Operator>),
    None,
    Tilde,
    Open(Bracket),
    Close(Bracket),
    Comma,
    Colon,
    Dot,
    Ellipsis,
    Semicolon,
    /// The end of a line outside parentheses.
    Newline,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Bracket {
    Round,
    Square,
}

/// A position in the text, and the token there.
#[derive(Clone)]
pub(super) struct Lexer<'a> {
    pub(super) token: Token<'a>,
    pub(super) span: Span,
    /// The token before, and its span.
    pub(super) previous: (Token<'a>, Span),
    text: &'a str,
    position: usize,
    open_parentheses: usize,
}

impl<'a> Lexer<'a> {
    /// It starts at a line break before the text.
    pub(super) fn new(text: &'a str) -> Self {
        let (token, span) = (Token::Newline, Span::default());
        Self { token, span, previous: (token, span), text, position: 0, open_parentheses: 0 }
    }

    /// Moves on, and gives the span of the token that it leaves.
    pub(super) fn advance(&mut self) -> Result<Span, Fault> {
        self.previous = (self.token, self.span);
        self.skip_blanks();
        let start = self.position as u32;
        let token = self.scan();
        self.span = Span { start, end: self.position as u32 };
        self.token = token.map_err(|kind| (kind, self.span))?;
        Ok(self.previous.1)
    }

    /// The token after the present one, unless that is faulty.
    pub(super) fn peek(&self) -> Option<Token<'a>> {
        let mut ahead = self.clone();
        ahead.advance().ok().map(|_| ahead.token)
    }

    pub(super) fn expected<T>(&self, what: &'static str) -> Result<T, Fault> {
        Err((ProgramErrorKind::Expected(what), self.span))
    }

    /// The blanks that follow the present token. After a line break, they are the indentation.
    pub(super) fn blanks(&self) -> &'a str {
        let rest = self.rest().trim_start_matches('\u{feff}');
        &rest[..rest.find(|c: char| ends_line(c) || !c.is_whitespace()).unwrap_or(rest.len())]
    }

    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        self.position += if found { prefix.len() } else { 0 };
        found
    }

    fn eat_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let eaten = &rest[..rest.find(|c| !wanted(c)).unwrap_or(rest.len())];
        self.position += eaten.len();
        eaten
    }

    fn skip_blanks(&mut self) {
        let continues = self.open_parentheses > 0;
        loop {
            self.eat_while(|c| if ends_line(c) { continues } else { c.is_whitespace() || c == '\u{feff}' });
            if self.eat("#") {
                self.eat_while(|c| !ends_line(c));
            } else if !(self.eat("\\\r\n") || self.eat("\\\n") || self.eat("\\\r")) {
                return;
            }
        }
    }

    fn scan(&mut self) -> Result<Token<'a>, ProgramErrorKind> {
        let rest = self.rest();
        let Some(first) = rest.chars().next() else { return Ok(Token::End) };
        if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(self.number());
        }
        if starts_name(first) {
            return match self.eat_while(unicode_ident::is_xid_continue) {
                "None" => Ok(Token::None),
                word => unsupported::reserved_word(word).map_or(Ok(Token::Name(word)), Err),
            };
        }
        if let Some(&(_, op, precedence)) = INFIX.iter().find(|(symbol, ..)| self.eat(symbol)) {
            let assigns = precedence != Precedence::Comparison && self.eat("=");
            return Ok(if assigns {
                Token::Assign(Some(Operator::Elementwise(op)))
            } else {
                Token::Infix(op, precedence)
            });
        }
        self.position += first.len_utf8();
        let bracket = if matches!(first, '(' | ')') { Bracket::Round } else { Bracket::Square };
        match first {
            '(' | '[' => {
                self.open_parentheses += 1;
                Ok(Token::Open(bracket))
            }
            ')' | ']' => {
                self.open_parentheses = self.open_parentheses.saturating_sub(1);
                Ok(Token::Close(bracket))
            }
            '=' => Ok(Token::Assign(None)),
            '@' => Ok(if self.eat("=") { Token::Assign(Some(Operator::MatrixProduct)) } else { Token::At }),
            '~' => Ok(Token::Tilde),
            ',' => Ok(Token::Comma),
            ':' => Ok(Token::Colon),
            '.' => Ok(if self.eat("..") { Token::Ellipsis } else { Token::Dot }),
            ';' => Ok(Token::Semicolon),
            '\n' | '\r' => Ok(Token::Newline),
            '\'' | '"' => self.string(&rest[..1]),
            '`' => {
                let quoted = &rest[..rest.len() - split_quoted(rest)?.1.len()];
                self.position += quoted.len() - 1;
                Ok(Token::Quoted(quoted))
            }
            _ => Err(unsupported::character(first)),
        }
    }

    fn number(&mut self) -> Token<'a> {
        let start = self.position;
        let in_number = |c| c == '.' || unicode_ident::is_xid_continue(c);
        let digits = self.eat_while(in_number);
        // The `e` of `0x1e + 1` is a digit.
        let has_exponent = digits.ends_with(['e', 'E']) && number::split_base(digits).is_none();
        if has_exponent && (self.eat("+") || self.eat("-")) {
            self.eat_while(in_number);
        }
        Token::Number(&self.text[start..self.position])
    }

    fn string(&mut self, quote: &str) -> Result<Token<'a>, ProgramErrorKind> {
        if self.eat(&quote.repeat(2)) {
            return Err(unsupported::unsupported(quote.repeat(3), "write a comment with `#`"));
        }
        let text = self.eat_while(is_in_string);
        if self.eat(quote) {
            Ok(Token::String(text))
        } else {
            Err(ProgramErrorKind::Expected("a closing quote; a string is a plain word, such as 'edge'"))
        }
    }
}

fn ends_line(c: char) -> bool {
    c == '\n' || c == '\r'
}

pub(super) fn starts_name(c: char) -> bool {
    c == '_' || unicode_ident::is_xid_start(c)
}

/// Strings only name modes and types, so they have no escapes.
pub(crate) fn is_in_string(c: char) -> bool {
    !matches!(c, '\'' | '"' | '\\') && !c.is_control()
}
