//! What stands in brackets or between commas: tuples, lists, arguments and subscripts.

use std::borrow::Cow;

use super::{Parser, Pending};
use crate::syntax::lexer::{Bracket, Token};
use crate::syntax::tree::{ExpressionId, Form};
use crate::syntax::{Fault, GRIDS};
use crate::{MAX_ARGUMENTS, ProgramErrorKind, Span};

/// Items that are separated by commas.
pub(super) struct Group<'a> {
    purpose: Purpose<'a>,
    has_comma: bool,
    /// Its items are the parser's operands from this position on.
    first_operand: usize,
}

pub(super) enum Purpose<'a> {
    /// All of one side of a statement, with no brackets around it.
    Whole,
    Parentheses,
    List,
    Function(Cow<'a, str>),
    /// For this and a subscript, the operand before the group is the value on the left.
    Method(&'a str),
    Subscript,
}

impl Purpose<'_> {
    fn takes_slices(&self) -> bool {
        match self {
            Self::Function(name) => GRIDS.contains(&&**name),
            _ => matches!(self, Self::Subscript),
        }
    }

    fn bracket(&self) -> Option<Bracket> {
        match self {
            Self::Whole => None,
            _ if matches!(self, Self::List) || self.takes_slices() => Some(Bracket::Square),
            _ => Some(Bracket::Round),
        }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn open_group(&mut self, purpose: Purpose<'a>, span: Span) -> Result<(), Fault> {
        self.open(Pending::Group(Group { purpose, has_comma: false, first_operand: self.operands.len() }), span)
    }

    /// The group whose next item starts here, if one does.
    fn group(&self) -> Option<&Group<'a>> {
        if let Some((Pending::Group(group), _)) = self.pending.last() { Some(group) } else { None }
    }

    pub(super) fn in_call(&self) -> bool {
        let is_call = |purpose: &Purpose<'_>| matches!(purpose, Purpose::Function(_) | Purpose::Method(_));
        self.group().is_some_and(|group| is_call(&group.purpose) && !group.purpose.takes_slices())
    }

    /// Whether a list ends where an item could start, as in `f()` and `(1,)`.
    pub(super) fn ends_list(&self) -> bool {
        self.group().is_some_and(|group| match self.lexer.token {
            Token::Close(_) => group.has_comma || !matches!(group.purpose, Purpose::Subscript | Purpose::Whole),
            Token::Assign(None) | Token::Semicolon | Token::Newline | Token::End => group.has_comma,
            _ => false,
        })
    }

    /// Whether a part of a slice is left out here, as all three are in `x[::]`.
    pub(super) fn omits_slice_part(&self) -> bool {
        if let Some((Pending::Slice(_), _)) = self.pending.last() {
            return matches!(self.lexer.token, Token::Colon | Token::Comma | Token::Close(_));
        }
        self.lexer.token == Token::Colon && self.group().is_some_and(|group| group.purpose.takes_slices())
    }

    /// Takes a colon, if it is part of a slice.
    pub(super) fn colon(&mut self) -> Result<bool, Fault> {
        while self.pending_precedence().is_some() {
            self.reduce()?;
        }
        match self.pending.last() {
            Some((Pending::Slice(first), _)) if self.operands.len() - first == 2 => {}
            Some((Pending::Group(group), _)) if group.purpose.takes_slices() => {
                self.open(Pending::Slice(self.operands.len() - 1), self.lexer.span)?;
            }
            _ => return Ok(false),
        }
        self.lexer.advance()?;
        Ok(true)
    }

    pub(super) fn comma(&mut self) -> Result<(), Fault> {
        let (mut group, span) = self.take_group()?;
        group.has_comma = true;
        let is_full = self.operands.len() - group.first_operand == MAX_ARGUMENTS;
        self.pending.push((Pending::Group(group), span));
        self.lexer.advance()?;
        if is_full && !self.ends_list() {
            return Err((ProgramErrorKind::TooManyArguments, self.lexer.span));
        }
        Ok(())
    }

    pub(super) fn close(&mut self, closing: Bracket) -> Result<(), Fault> {
        let (Group { purpose, has_comma, first_operand }, start) = self.take_group()?;
        if purpose.bracket() != Some(closing) {
            let what = if closing == Bracket::Round { "a `(` before this `)`" } else { "a `[` before this `]`" };
            return self.lexer.expected(what);
        }
        let (count, span) = (self.operands.len() - first_operand, start.to(self.lexer.advance()?));
        match purpose {
            Purpose::Parentheses if count == 1 && !has_comma => {
                self.tree[self.operands[first_operand].0].span = span;
                Ok(())
            }
            Purpose::Parentheses | Purpose::Whole => self.push(Form::Tuple, count, span),
            Purpose::List => self.push(Form::List, count, span),
            // `mgrid[0:3,]` has one more axis than `mgrid[0:3]`.
            Purpose::Function(name) if closing == Bracket::Square && has_comma && count == 1 => {
                self.push(Form::Tuple, 1, span)?;
                self.push(Form::Function(name), 1, span)
            }
            Purpose::Function(name) => self.push(Form::Function(name), count, span),
            Purpose::Method(name) => self.push(Form::Method(name), count + 1, self.span_back(count + 1).to(span)),
            Purpose::Subscript => {
                if has_comma {
                    self.push(Form::Tuple, count, span)?;
                }
                self.push(Form::Subscript, 2, self.span_back(2).to(span))
            }
        }
    }

    /// Ends the expression, which must have no bracket open.
    pub(super) fn close_whole(&mut self) -> Result<ExpressionId, Fault> {
        let (Group { purpose, has_comma, .. }, start) = self.take_group()?;
        match (purpose, self.lexer.token) {
            (Purpose::Whole, _) => {}
            (_, Token::Assign(_)) => return self.lexer.expected("an operator; `==` compares"),
            (_, Token::Colon) => return self.lexer.expected("`,` or a closing bracket"),
            _ => return Err((ProgramErrorKind::Unclosed, start)),
        }
        if has_comma {
            self.push(Form::Tuple, self.operands.len(), start.to(self.lexer.previous.1))?;
        }
        Ok(self.operands.pop().expect("an expression has an operand"))
    }

    /// Completes the last item of the innermost group, and takes that group off the stack.
    fn take_group(&mut self) -> Result<(Group<'a>, Span), Fault> {
        while self.group().is_none() {
            self.reduce()?;
        }
        let Some((Pending::Group(group), span)) = self.pending.pop() else { unreachable!("the loop ends at a group") };
        Ok((group, span))
    }
}
