//! An operator-precedence parser. Its stacks are on the heap, so no text can overflow the call stack.

mod brackets;

use std::borrow::Cow;

use self::brackets::{Group, Purpose};
use super::lexer::{Bracket, Lexer, Token};
use super::names::{self, Path};
use super::operators::Operator;
use super::tree::{Expression, ExpressionId, Form, Spelling, Tree};
use super::unsupported::unsupported;
use super::{Fault, Precedence, at, normalize, number, split_quoted};
use crate::draft::MAX_NODES;
use crate::node::Literal;
use crate::{MAX_NESTING, Op, ProgramErrorKind, Span};

/// Something that waits for operands to its right.
enum Pending<'a> {
    /// `None` is unary plus.
    Prefix(Option<Op>),
    /// In a chain such as `a < b < c`, also the truth of the comparisons so far.
    Infix(Operator, Precedence, Option<ExpressionId>),
    Keyword(Cow<'a, str>),
    /// The parts of a slice are the operands from this position on.
    Slice(usize),
    Group(Group<'a>),
}

pub(super) struct Parser<'a> {
    pub(super) lexer: Lexer<'a>,
    pub(super) tree: Tree<'a>,
    operands: Vec<ExpressionId>,
    pending: Vec<(Pending<'a>, Span)>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { lexer: Lexer::new(text), tree: vec![], operands: vec![], pending: vec![] }
    }

    /// Adds an expression to the tree, or a tuple without parentheses. It ends before `=`, `:` or the statement's end.
    pub(super) fn expression(&mut self) -> Result<ExpressionId, Fault> {
        self.open_group(Purpose::Whole, self.lexer.span)?;
        loop {
            self.operand()?;
            if self.suffixes()? {
                continue;
            }
            match self.lexer.token {
                Token::Infix(op, precedence) => self.infix(Operator::Elementwise(op), precedence)?,
                Token::At => self.infix(Operator::MatrixProduct, Precedence::Product)?,
                Token::Comma => self.comma()?,
                Token::Colon => {
                    if !self.colon()? {
                        return self.close_whole();
                    }
                }
                Token::Assign(_) | Token::Semicolon | Token::Newline | Token::End => {
                    return self.close_whole();
                }
                _ => return self.lexer.expected("an operator, such as `*`"),
            }
        }
    }

    /// Reads prefixes and opening brackets up to one operand, or up to where a list ends without another.
    fn operand(&mut self) -> Result<(), Fault> {
        loop {
            let (token, span) = (self.lexer.token, self.lexer.span);
            if self.omits_slice_part() {
                return self.push(Form::Literal(Literal::None), 0, span);
            }
            if self.ends_list() {
                return Ok(());
            }
            match token {
                Token::Infix(Op::Subtract, _) => self.open(Pending::Prefix(Some(Op::Negate)), span)?,
                Token::Infix(Op::Add, _) => self.open(Pending::Prefix(None), span)?,
                Token::Tilde => self.open(Pending::Prefix(Some(Op::Not)), span)?,
                Token::Open(Bracket::Round) => self.open_group(Purpose::Parentheses, span)?,
                Token::Open(Bracket::Square) => self.open_group(Purpose::List, span)?,
                Token::Name(name) if self.in_call() && self.lexer.peek() == Some(Token::Assign(None)) => {
                    self.lexer.advance()?;
                    self.open(Pending::Keyword(normalize(name)), span)?;
                }
                Token::Name(name) => match names::read(name, &mut self.lexer)? {
                    (Path::Name(name), span) => return self.push(Form::Name(name, Spelling::Bare), 0, span),
                    (Path::Constant(literal), span) => return self.push(Form::Literal(literal), 0, span),
                    (Path::Function(name), span) => {
                        self.open_group(Purpose::Function(name), span.to(self.lexer.span))?;
                    }
                },
                Token::Quoted(text) => {
                    let (name, _) = split_quoted(text).map_err(at(span))?;
                    self.lexer.advance()?;
                    return self.push(Form::Name(name.into(), Spelling::Quoted), 0, span);
                }
                Token::Number(text) => return self.literal(number::parse(text).map_err(at(span))?),
                Token::String(text) => return self.literal(Literal::String(text.into())),
                Token::None => return self.literal(Literal::None),
                Token::Ellipsis => return self.literal(Literal::Ellipsis),
                Token::Infix(Op::Multiply | Op::Power, _) if self.in_call() => {
                    return Err((unsupported("*arguments", "write each one out"), span));
                }
                _ => return self.lexer.expected("a number, a name or `(`"),
            }
            self.lexer.advance()?;
        }
    }

    fn literal(&mut self, literal: Literal) -> Result<(), Fault> {
        let span = self.lexer.advance()?;
        self.push(Form::Literal(literal), 0, span)
    }

    /// Reads closing brackets and attributes. Gives true if it has opened a subscript or a method's arguments.
    fn suffixes(&mut self) -> Result<bool, Fault> {
        loop {
            let purpose = match self.lexer.token {
                Token::Close(bracket) => {
                    self.close(bracket)?;
                    continue;
                }
                Token::Open(Bracket::Square) => Purpose::Subscript,
                Token::Dot => {
                    let name = names::member(&mut self.lexer)?;
                    if self.lexer.token != Token::Open(Bracket::Round) {
                        self.push(Form::Attribute(name), 1, self.span_back(1).to(self.lexer.previous.1))?;
                        continue;
                    }
                    Purpose::Method(name)
                }
                _ => return Ok(false),
            };
            let span = self.lexer.advance()?;
            self.open_group(purpose, span)?;
            return Ok(true);
        }
    }

    fn infix(&mut self, op: Operator, precedence: Precedence) -> Result<(), Fault> {
        let groups_leftward = !matches!(precedence, Precedence::Power | Precedence::Comparison);
        while self.pending_precedence().is_some_and(|left| left > precedence || left == precedence && groups_leftward) {
            self.reduce()?;
        }
        let mut chain = None;
        if precedence == Precedence::Comparison && self.pending_precedence() == Some(precedence) {
            let middle = self.operands[self.operands.len() - 1];
            self.reduce()?;
            chain = self.operands.pop();
            self.operands.push(middle);
        }
        let span = self.lexer.advance()?;
        self.open(Pending::Infix(op, precedence, chain), span)
    }

    fn pending_precedence(&self) -> Option<Precedence> {
        match self.pending.last()?.0 {
            Pending::Prefix(_) => Some(Precedence::Prefix),
            Pending::Infix(_, precedence, _) => Some(precedence),
            _ => None,
        }
    }

    /// Completes the last thing that is pending, which is not a group.
    fn reduce(&mut self) -> Result<(), Fault> {
        let (pending, start) = self.pending.pop().expect("callers have seen something pending");
        let end = self.span_back(1);
        match pending {
            Pending::Prefix(op) => self.push(op.map_or(Form::Positive, Form::Operator), 1, start.to(end)),
            Pending::Infix(op, _, chain) => {
                let span = self.span_back(2).to(end);
                let form = match op {
                    Operator::Elementwise(op) => Form::Operator(op),
                    Operator::MatrixProduct => Form::Function("matmul".into()),
                };
                self.push(form, 2, span)?;
                let Some(earlier) = chain else { return Ok(()) };
                self.operands.insert(self.operands.len() - 1, earlier);
                self.push(Form::Operator(Op::And), 2, span)
            }
            Pending::Keyword(keyword) => {
                self.tree[self.operands[self.operands.len() - 1].0].keyword = Some(keyword);
                Ok(())
            }
            Pending::Slice(first) => {
                if self.operands.len() - first == 2 {
                    self.push(Form::Literal(Literal::None), 0, end)?;
                }
                self.push(Form::Slice, 3, self.span_back(3).to(end))
            }
            Pending::Group(_) => unreachable!("a group is closed, and not reduced"),
        }
    }

    fn open(&mut self, pending: Pending<'a>, span: Span) -> Result<(), Fault> {
        // The group of the whole expression does not count.
        if self.pending.len() > MAX_NESTING {
            return Err((ProgramErrorKind::TooDeep, span));
        }
        self.pending.push((pending, span));
        Ok(())
    }

    /// Replaces the last `count` operands by an expression of them.
    fn push(&mut self, form: Form<'a>, count: usize, span: Span) -> Result<(), Fault> {
        if self.tree.len() == MAX_NODES / 2 {
            return Err((ProgramErrorKind::TooManyOperations, span));
        }
        let operands = self.operands.drain(self.operands.len() - count..).collect();
        self.operands.push(ExpressionId(self.tree.len()));
        self.tree.push(Expression { form, operands, keyword: None, span });
        Ok(())
    }

    /// The span of the operand that is this far from the end, counted from 1.
    fn span_back(&self, distance: usize) -> Span {
        self.tree[self.operands[self.operands.len() - distance].0].span
    }
}
