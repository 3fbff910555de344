//! Lines and statements.

use surestep_float::with_default_mode;

use super::blocks::Blocks;
use super::expression::Parser;
use super::lexer::{Bracket, Token};
use super::operators::Operator;
use super::resolve::Resolver;
use super::tree::ExpressionId;
use super::unsupported::{keyword, unsupported};
use super::{Fault, at, normalize, split_quoted};
use crate::ProgramErrorKind::{self, Expected};
use crate::draft::stores;
use crate::place::Site;
use crate::{MAX_TEXT_BYTES, Place, Program, ProgramError, Span};

impl Program {
    /// Reads Python statements with NumPy's meaning. A name that is read before it is assigned becomes an input.
    ///
    /// # Errors
    /// The first fault, with its place in the text.
    pub fn parse(text: &str) -> Result<Self, ProgramError> {
        Self::parse_with_inputs(text, [])
    }

    /// Like [`parse`](Self::parse), for a caller that will bind `inputs`. Those hide constants such as `pi`.
    ///
    /// # Errors
    /// The first fault, with its place in the text.
    pub fn parse_with_inputs<'a>(text: &str, inputs: impl IntoIterator<Item = &'a str>) -> Result<Self, ProgramError> {
        let unplaced = |kind| ProgramError { kind, place: Place::Unknown };
        if text.len() > MAX_TEXT_BYTES {
            return Err(unplaced(ProgramErrorKind::TooLong));
        }
        let (parser, resolver) = (Parser::new(text), Resolver::new(inputs));
        let mut reader = Reader { parser, resolver, blocks: Blocks::default(), indent: "", result: None };
        with_default_mode(|| reader.lines())
            .map_err(|(kind, span)| ProgramError { kind, place: Place::Text { text: text.into(), span } })?;
        reader.resolver.draft.finish(Some(text.into())).map_err(unplaced)
    }
}

impl std::str::FromStr for Program {
    type Err = ProgramError;

    fn from_str(text: &str) -> Result<Self, ProgramError> {
        Self::parse(text)
    }
}

const NO_TARGET: ProgramErrorKind =
    Expected("`NAME =` here, or parentheses if the expression goes on in the next line");

struct Reader<'a> {
    parser: Parser<'a>,
    resolver: Resolver,
    blocks: Blocks<'a>,
    /// That of the present line.
    indent: &'a str,
    /// A bare expression, which must be the last statement.
    result: Option<Span>,
}

impl<'a> Reader<'a> {
    fn lines(&mut self) -> Result<(), Fault> {
        let (mut starts_line, mut is_first) = (true, true);
        loop {
            let lexer = &mut self.parser.lexer;
            match (lexer.token, self.result) {
                (Token::End, _) => return self.end_loops_before(""),
                (Token::Newline, _) => {
                    (self.indent, starts_line) = (lexer.blanks(), true);
                    lexer.advance()?;
                }
                (Token::Semicolon, _) => drop(lexer.advance()?),
                (_, Some(span)) => return Err((NO_TARGET, span)),
                // Python would take `+ b` for a statement of its own, and the formula would silently lose a term.
                (Token::Infix(..), None) if !is_first && !lexer.blanks().is_empty() => {
                    let what = "a statement; to go on from the line above, put the whole expression in parentheses";
                    return lexer.expected(what);
                }
                (_, None) => {
                    if starts_line {
                        self.end_loops_before(self.indent)?;
                    }
                    self.statement()?;
                    (starts_line, is_first) = (false, false);
                }
            }
        }
    }

    fn end_loops_before(&mut self, indent: &'a str) -> Result<(), Fault> {
        let span = self.parser.lexer.span;
        for _ in 0..self.blocks.close_before(indent).map_err(at(span))? {
            self.resolver.draft.end_loop().map_err(at(span))?;
        }
        Ok(())
    }

    fn statement(&mut self) -> Result<(), Fault> {
        self.parser.tree.clear();
        let lexer = &mut self.parser.lexer;
        let first = (lexer.token, lexer.span);
        match lexer.token {
            Token::Name("for")
                if matches!(lexer.peek(), Some(Token::Name(_) | Token::Quoted(_) | Token::Open(Bracket::Round))) =>
            {
                return self.loop_header();
            }
            Token::Name("pass") if lexer.peek().is_some_and(ends_statement) => return lexer.advance().map(drop),
            _ => {}
        }
        let (sides, op) = self.sides().map_err(|fault| self.blame_keyword(first, fault))?;
        let (tree, span) = (&self.parser.tree, first.1.to(self.parser.lexer.previous.1));
        match (&sides[..], op) {
            (&[target, value], Some(Operator::Elementwise(op))) => self.resolver.update(tree, op, target, value, span),
            (&[target, _], Some(Operator::MatrixProduct)) => self.resolver.multiply_into(tree, target, span),
            ([_], _) => self.bare_expression(first, span),
            _ => self.resolver.assign(tree, &sides, span),
        }
    }

    /// The expressions between the `=` signs of a statement, and the operator if it is a form such as `+=`.
    fn sides(&mut self) -> Result<(Vec<ExpressionId>, Option<Operator>), Fault> {
        let (mut sides, mut in_place) = (vec![self.parser.expression()?], None);
        while let Token::Assign(op) = self.parser.lexer.token {
            if sides.len() > 1 && op.or(in_place).is_some() {
                return self.parser.lexer.expected("the end of the statement; `+=` and its kin cannot be chained");
            }
            in_place = op;
            self.parser.lexer.advance()?;
            sides.push(self.parser.expression()?);
        }
        if !ends_statement(self.parser.lexer.token) {
            return self.parser.lexer.expected("an operator, such as `*`");
        }
        Ok((sides, in_place))
    }

    /// Where text makes no sense beside one of Python's keywords, that keyword is the likely reason.
    fn blame_keyword(&self, first: (Token<'_>, Span), fault: Fault) -> Fault {
        let lexer = &self.parser.lexer;
        let is_operand = matches!(lexer.token, Token::Name(_) | Token::Colon);
        let previous = is_operand.then_some(lexer.previous);
        let suspects = [statement_keyword(first), previous.and_then(as_keyword), as_keyword((lexer.token, lexer.span))];
        suspects.into_iter().flatten().next().filter(|_| matches!(fault.0, Expected(_))).unwrap_or(fault)
    }

    fn bare_expression(&mut self, first: (Token<'_>, Span), span: Span) -> Result<(), Fault> {
        if let Some(fault) = statement_keyword(first) {
            return Err(fault);
        }
        let value = self.resolver.value(&self.parser.tree)?;
        let draft = &mut self.resolver.draft;
        if stores(draft.node(value)).is_some() {
            return draft.evaluate(value, Site::Text(span)).map(drop).map_err(at(span));
        }
        if !self.blocks.is_empty() {
            return Err((NO_TARGET, span));
        }
        self.result = Some(span);
        draft.assign("result", value, Site::Text(span)).map(drop).map_err(at(span))
    }

    fn loop_header(&mut self) -> Result<(), Fault> {
        let lexer = &mut self.parser.lexer;
        let start = lexer.advance()?;
        let name = match (lexer.token, lexer.peek()) {
            (Token::Name(name), Some(Token::Name("in"))) => normalize(name),
            (Token::Quoted(text), Some(Token::Name("in"))) => split_quoted(text).map_err(at(lexer.span))?.0.into(),
            (Token::Open(_), _) | (_, Some(Token::Comma)) => {
                let fault = unsupported("for a, b in ...", "count with one name, as in `for i in range(n):`");
                return Err((fault, start.to(lexer.span)));
            }
            _ => return lexer.expected("a name and `in`, as in `for i in range(n):`"),
        };
        lexer.advance()?;
        lexer.advance()?;
        self.parser.expression()?;
        let lexer = &mut self.parser.lexer;
        if lexer.token != Token::Colon {
            return lexer.expected("`:` and the body of the loop");
        }
        let span = start.to(lexer.advance()?);
        self.blocks.open(self.indent, !matches!(lexer.token, Token::Newline | Token::End)).map_err(at(span))?;
        let values = self.resolver.value(&self.parser.tree)?;
        self.resolver.draft.begin_loop(&name, values, Site::Text(span)).map(drop).map_err(at(span))
    }
}

fn ends_statement(token: Token<'_>) -> bool {
    matches!(token, Token::Semicolon | Token::Newline | Token::End)
}

fn as_keyword((token, span): (Token<'_>, Span)) -> Option<Fault> {
    if let Token::Name(word) = token { Some((keyword(word)?, span)) } else { None }
}

/// The fault, if a statement starts with a word that starts another kind of statement in Python.
fn statement_keyword(first: (Token<'_>, Span)) -> Option<Fault> {
    if matches!(first.0, Token::Name("lambda" | "for" | "in" | "is" | "match" | "yield")) {
        None
    } else {
        as_keyword(first)
    }
}
