//! sqlparser's expressions to ours.

use sqlparser::ast::{self, BinaryOperator, CastKind, CeilFloorKind, DateTimeField, UnaryOperator};
use sqlparser::parser::ParserError;
use sqlparser::tokenizer::Location;

use super::dialect::NO_SUBQUERY;
use super::parser::too_deep;
use super::{Language, Parsed, Parser, error_at, literal};
use crate::expr::{Arithmetic, Call, Comparison, Expr, Identifier, MAX_DEPTH, Operator};
use crate::value::Value;

mod function;

/// `CASE x WHEN ...` repeats `x` for each branch, so nested ones could grow without bound.
const MAX_PARTS_FOR_TOKEN: usize = 64;

/// Converts what the parser has just read, from the token at `start` on.
pub(super) fn convert(written: &ast::Expr, parser: &Parser, start: usize) -> Parsed<Expr> {
    let parts_left = (parser.index() - start) * MAX_PARTS_FOR_TOKEN;
    Converter { parser, at: parser.token_at(start).span.start, depth: 0, parts_left }
        .convert(written)
}

struct Converter<'a> {
    parser: &'a Parser<'a>,
    /// The last name or literal seen. sqlparser keeps no location for most operators.
    at: Location,
    depth: usize,
    parts_left: usize,
}

impl Converter<'_> {
    #[recursive::recursive]
    fn convert(&mut self, mut written: &ast::Expr) -> Parsed<Expr> {
        while let ast::Expr::Nested(inner) = written {
            written = inner;
        }
        if self.depth > MAX_DEPTH {
            return Err(self.error(too_deep()));
        }
        self.parts_left = self.parts_left.checked_sub(1).ok_or_else(|| {
            self.error("CASE repeats too long a value for its branches. Compute it in a subquery")
        })?;
        self.deeper(|this| this.convert_part(written))
    }

    fn convert_part(&mut self, written: &ast::Expr) -> Parsed<Expr> {
        use Comparison::{Distinct, NotDistinct};
        use ast::Expr as Sql;
        match written {
            Sql::Identifier(name) => Ok(self.identifier(None, name)),
            Sql::CompoundIdentifier(names) if let [table, name] = names.as_slice() => {
                Ok(self.identifier(Some(table), name))
            }
            Sql::Value(value) => self.literal(value),
            Sql::UnaryOp { op, expr } => self.unary(op, expr),
            Sql::BinaryOp { left, op, right } => self.binary(left, op, right),
            Sql::IsNull(value) | Sql::IsUnknown(value) => self.call(Operator::IsNull, &[value]),
            Sql::IsNotNull(value) | Sql::IsNotUnknown(value) => {
                self.call(Operator::IsNotNull, &[value])
            }
            Sql::IsTrue(value) => self.truth(value, NotDistinct, true),
            Sql::IsFalse(value) => self.truth(value, NotDistinct, false),
            Sql::IsNotTrue(value) => self.truth(value, Distinct, true),
            Sql::IsNotFalse(value) => self.truth(value, Distinct, false),
            Sql::IsDistinctFrom(a, b) => self.call(Operator::Compare(Distinct), &[a, b]),
            Sql::IsNotDistinctFrom(a, b) => self.call(Operator::Compare(NotDistinct), &[a, b]),
            Sql::In { expr, target: ast::InTarget::List(list), negated, .. } => {
                let parts: Vec<_> = std::iter::once(&**expr).chain(list).collect();
                self.negated_call(*negated, Operator::In, &parts)
            }
            Sql::Between { expr, negated, low, high } => {
                self.negated_call(*negated, Operator::Between, &[expr, low, high])
            }
            Sql::Like { negated, any: false, expr, pattern, escape_char }
            | Sql::ILike { negated, any: false, expr, pattern, escape_char } => {
                let (ignore_case, negated) = (matches!(written, Sql::ILike { .. }), *negated);
                let Some(escape) = escape_char else {
                    return self.call(Operator::Like { ignore_case, negated }, &[expr, pattern]);
                };
                let name = if ignore_case { "ilike_escape" } else { "like_escape" };
                self.negated_call(negated, function(name), &[expr, pattern, escape])
            }
            Sql::Case { case_token, operand, conditions, else_result, .. } => {
                self.at = case_token.0.span.start;
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            Sql::Cast { kind, expr, data_type, format: None } => {
                let value = self.convert(expr)?;
                self.cast(value, data_type, matches!(kind, CastKind::TryCast | CastKind::SafeCast))
            }
            Sql::TypedString(typed) => {
                let value = self.literal(&typed.value)?;
                self.cast(value, &typed.data_type, false)
            }
            Sql::Interval(interval) if interval.last_field.is_none() => self.interval(interval),
            Sql::AtTimeZone { timestamp, time_zone } => {
                self.call(function("timezone"), &[time_zone, timestamp])
            }
            Sql::Extract { field, expr, .. } => {
                let part = Expr::literal(Value::Text(field.to_string().replace('\'', "")));
                let value = self.convert(expr)?;
                Ok(self.node(function("date_part"), vec![part, value]))
            }
            Sql::Ceil { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                self.call(function("ceil"), &[expr])
            }
            Sql::Floor { expr, field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime) } => {
                self.call(function("floor"), &[expr])
            }
            Sql::Substring { expr, substring_from, substring_for, shorthand, .. } => {
                let first = Sql::value(ast::Value::Number("1".into(), false));
                let mut parts = vec![&**expr, substring_from.as_deref().unwrap_or(&first)];
                parts.extend(substring_for.as_deref());
                self.call(function(if *shorthand { "substr" } else { "substring" }), &parts)
            }
            Sql::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                let characters =
                    trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                self.call(
                    function(name),
                    &std::iter::once(&**expr).chain(characters).collect::<Vec<_>>(),
                )
            }
            Sql::Function(call) => self.function(call),
            Sql::Subquery(_) | Sql::Exists { .. } | Sql::In { .. } => Err(self.error(NO_SUBQUERY)),
            Sql::Tuple(_) => Err(self.unsupported("a tuple")),
            Sql::Array(_) => Err(self.unsupported("a list")),
            Sql::Collate { .. } => Err(self.unsupported("COLLATE")),
            Sql::SimilarTo { .. } => Err(self.unsupported("SIMILAR TO")),
            Sql::CompoundIdentifier(_) | Sql::CompoundFieldAccess { .. } => {
                Err(self.unsupported("access to a field or an element"))
            }
            _ => Err(self.unsupported("this kind of expression")),
        }
    }

    fn identifier(&mut self, table: Option<&ast::Ident>, name: &ast::Ident) -> Expr {
        self.at = table.unwrap_or(name).span.start;
        let or_text = self.parser.language == Language::LiveQl
            && table.is_none()
            && name.quote_style == Some('"');
        let table = table.map(|table| table.value.clone());
        let place = self.parser.place_at(self.at);
        Expr::Identifier(Box::new(Identifier { table, name: name.value.clone(), or_text, place }))
    }

    fn literal(&mut self, written: &ast::ValueWithSpan) -> Parsed<Expr> {
        self.at = written.span.start;
        literal::literal(&written.value).map(Expr::literal).map_err(|fault| self.error(fault))
    }

    fn unary(&mut self, operator: &UnaryOperator, value: &ast::Expr) -> Parsed<Expr> {
        match (operator, value) {
            (UnaryOperator::Minus, ast::Expr::Value(written))
                if let ast::Value::Number(digits, false) = &written.value =>
            {
                self.at = written.span.start;
                let number = literal::number(&format!("-{digits}"));
                number.map(Expr::literal).map_err(|fault| self.error(fault))
            }
            (UnaryOperator::Minus, _) => self.call(Operator::Negate, &[value]),
            (UnaryOperator::Plus, _) => self.convert(value),
            (UnaryOperator::Not, _) => self.call(Operator::Not, &[value]),
            _ => Err(self.unsupported(&format!("the operator {operator}"))),
        }
    }

    fn binary(
        &mut self,
        mut left: &ast::Expr,
        written: &BinaryOperator,
        right: &ast::Expr,
    ) -> Parsed<Expr> {
        let Some(operator) = binary_operator(written) else {
            self.convert(left)?;
            return Err(self.unsupported(&format!("the operator {written}")));
        };
        let mut parts = vec![right];
        while let (Operator::And | Operator::Or, ast::Expr::BinaryOp { left: rest, op, right }) =
            (&operator, left)
            && op == written
        {
            parts.push(right);
            left = rest;
        }
        parts.push(left);
        parts.reverse();
        self.call(operator, &parts)
    }

    /// `value IS [NOT] TRUE` and `value IS [NOT] FALSE`.
    fn truth(&mut self, value: &ast::Expr, test: Comparison, truth: bool) -> Parsed<Expr> {
        let value = self.deeper(|this| this.convert(value))?;
        let value = self.cast(value, &ast::DataType::Boolean, false)?;
        Ok(self.node(Operator::Compare(test), vec![value, Expr::literal(Value::Boolean(truth))]))
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Parsed<Expr> {
        let place = self.parser.place_at(self.at);
        let mut arguments = Vec::new();
        for ast::CaseWhen { condition, result } in branches {
            let equal = Operator::Compare(Comparison::Equal);
            arguments.push(match operand {
                Some(operand) => self.deeper(|this| this.call(equal, &[operand, condition]))?,
                None => self.convert(condition)?,
            });
            arguments.push(self.convert(result)?);
        }
        arguments.push(otherwise.map_or(Ok(Expr::literal(Value::Null)), |e| self.convert(e))?);
        Ok(Expr::Call(Box::new(Call { operator: Operator::Case, arguments, place })))
    }

    fn cast(&self, value: Expr, to: &ast::DataType, or_null: bool) -> Parsed<Expr> {
        let to = literal::data_type(to).map_err(|fault| self.error(fault))?;
        Ok(self.node(Operator::Cast { to, or_null }, vec![value]))
    }

    /// `INTERVAL '1 day'`, or `INTERVAL n DAY` as `n` times one day.
    fn interval(&mut self, written: &ast::Interval) -> Parsed<Expr> {
        let interval = ast::DataType::Interval { fields: None, precision: None };
        let value = self.convert(&written.value)?;
        let Some(unit) = &written.leading_field else { return self.cast(value, &interval, false) };
        let text = |count: &str| Expr::literal(Value::Text(format!("{count} {unit}")));
        if let Expr::Literal(count) = &value
            && **count != Value::Null
        {
            return self.cast(text(&count.to_string()), &interval, false);
        }
        let one = self.cast(text("1"), &interval, false)?;
        Ok(self.node(Operator::Arithmetic(Arithmetic::Multiply), vec![value, one]))
    }

    fn call(&mut self, operator: Operator, parts: &[&ast::Expr]) -> Parsed<Expr> {
        let arguments = parts.iter().map(|part| self.convert(part)).collect::<Parsed<_>>()?;
        Ok(self.node(operator, arguments))
    }

    fn negated_call(
        &mut self,
        not: bool,
        operator: Operator,
        parts: &[&ast::Expr],
    ) -> Parsed<Expr> {
        if !not {
            return self.call(operator, parts);
        }
        let call = self.deeper(|this| this.call(operator, parts))?;
        Ok(self.node(Operator::Not, vec![call]))
    }

    /// Counts one level of our tree, which has some that sqlparser's lacks.
    fn deeper(&mut self, convert: impl FnOnce(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        self.depth += 1;
        let converted = convert(self);
        self.depth -= 1;
        converted
    }

    /// A call that stands at its first argument that is no literal.
    fn node(&self, operator: Operator, arguments: Vec<Expr>) -> Expr {
        let placed = arguments.iter().find(|argument| !matches!(argument, Expr::Literal(_)));
        let place = placed.map_or_else(|| self.parser.place_at(self.at), Expr::place);
        Expr::Call(Box::new(Call { operator, arguments, place }))
    }

    fn error(&self, message: impl std::fmt::Display) -> ParserError {
        error_at(self.at, message)
    }

    fn unsupported(&self, what: &str) -> ParserError {
        self.error(format!(
            "{what} is not supported. Compute it in DuckDB or polars, and pass in the result"
        ))
    }
}

fn function(name: &str) -> Operator {
    Operator::Function(name.to_owned())
}

fn binary_operator(written: &BinaryOperator) -> Option<Operator> {
    use BinaryOperator as Sql;
    let like = |ignore_case, negated| Operator::Like { ignore_case, negated };
    Some(match written {
        Sql::Plus => Operator::Arithmetic(Arithmetic::Add),
        Sql::Minus => Operator::Arithmetic(Arithmetic::Subtract),
        Sql::Multiply => Operator::Arithmetic(Arithmetic::Multiply),
        Sql::Divide => Operator::Arithmetic(Arithmetic::Divide),
        Sql::DuckIntegerDivide => Operator::Arithmetic(Arithmetic::IntegerDivide),
        Sql::Modulo => Operator::Arithmetic(Arithmetic::Remainder),
        Sql::Eq => Operator::Compare(Comparison::Equal),
        Sql::NotEq => Operator::Compare(Comparison::NotEqual),
        Sql::Lt => Operator::Compare(Comparison::Less),
        Sql::LtEq => Operator::Compare(Comparison::LessOrEqual),
        Sql::Gt => Operator::Compare(Comparison::Greater),
        Sql::GtEq => Operator::Compare(Comparison::GreaterOrEqual),
        Sql::And => Operator::And,
        Sql::Or => Operator::Or,
        Sql::StringConcat => Operator::Concat,
        Sql::PGLikeMatch => like(false, false),
        Sql::PGNotLikeMatch => like(false, true),
        Sql::PGILikeMatch => like(true, false),
        Sql::PGNotILikeMatch => like(true, true),
        _ => return None,
    })
}
