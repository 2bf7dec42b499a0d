//! JSON, with comments and trailing commas, as a tree.

use super::node::{Entry, Node, Value};
use crate::source::Source;
use crate::{Error, MAX_DEPTH};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use std::ops::Range;
use std::rc::Rc;

const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The value in a part of the file, or `None` when that part is blank.
pub fn parse<'a>(source: &Source<'a>, part: Range<usize>) -> Result<Option<Node<'a>>, Error> {
    let base = part.start;
    let parsed = jsonc_parser::parse_to_ast(&source.text[part], &CollectOptions::default(), &DIALECT);
    let parsed = parsed.map_err(|error| match (error.kind(), base + error.range().start) {
        (ParseErrorKind::NestingDepthExceeded, at) => source.too_deep(at),
        (kind, at) => source.error(at, format!("invalid JSON: {kind}"), "Correct the syntax there."),
    })?;
    parsed.value.map(|value| convert(source, base, value, 1)).transpose()
}

fn convert<'a>(source: &Source, base: usize, value: ast::Value<'a>, depth: usize) -> Result<Node<'a>, Error> {
    let range = base + value.start()..base + value.end();
    let child = |value| convert(source, base, value, depth + 1);
    let value = match value {
        ast::Value::Array(_) | ast::Value::Object(_) if depth > MAX_DEPTH => return Err(source.too_deep(range.start)),
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::StringLit(string) => Value::Scalar(string.value),
        ast::Value::NumberLit(number) => Value::Scalar(number.value.into()),
        ast::Value::BooleanLit(flag) => Value::Scalar(if flag.value { "true" } else { "false" }.into()),
        ast::Value::Array(array) => {
            Value::List(Rc::new(array.elements.into_iter().map(child).collect::<Result<_, _>>()?))
        }
        ast::Value::Object(object) => {
            let entries = object.properties.into_iter().map(|property| {
                let key_range = base + property.name.start()..base + property.name.end();
                let key = match property.name {
                    ast::ObjectPropName::String(string) => string.value,
                    ast::ObjectPropName::Word(word) => word.value.into(),
                };
                Ok(Entry::new(source, key, key_range, child(property.value)?))
            });
            Value::Map(Rc::new(entries.collect::<Result<_, Error>>()?))
        }
    };
    Ok(Node { range, value, block: false })
}
