//! Default values for Rust functions, by their return types.
//!
//! A stub returns before the old body, which stays, so that all that the body used is still used.

use super::items::{Item, code_items, items, name, type_name, words};
use crate::{
    language::Function,
    role::among,
    source::{Edit, Source, children, field_children, find, has_child},
};
use tree_sitter::Node;

/// Gives `Some` default for a type that has one and `None` for any other, as method lookup prefers fewer references.
const MAYBE_DEFAULT: &str = "struct Stub<T>(::core::marker::PhantomData<T>); \
    trait HasDefault<T> { fn stub(&self) -> ::core::option::Option<T>; } \
    impl<T: Default> HasDefault<T> for Stub<T> { fn stub(&self) -> ::core::option::Option<T> { Some(T::default()) } } \
    trait NoDefault<T> { fn stub(&self) -> ::core::option::Option<T> { None } } \
    impl<T> NoDefault<T> for &Stub<T> {}";
/// How deeply a value is built from the values of its fields.
const DEEPEST: usize = 6;

pub(super) fn functions<'t>(source: &'t Source) -> Vec<Function<'t>> {
    let all = code_items(source);
    let types: Vec<&Item> =
        all.iter().map(|(_, item)| item).filter(|it| among(it.node.kind(), "struct_item enum_item")).collect();
    let mut functions = Vec::new();
    for (around, item) in all.iter().filter(|(_, it)| it.node.kind() == "function_item" && !it.is_for_tests(source)) {
        let block = around.last().copied();
        let is_const =
            children(item.node).iter().any(|it| it.kind() == "function_modifiers" && has_child(*it, "const"));
        let own_type = block.filter(|block| block.kind() == "impl_item").map_or("Self", |block| name(source, block));
        let values = Values { source, types: &types, function: item.node, own_type, is_const };
        let names =
            around.iter().chain([&item.node]).flat_map(|node| [source.field(*node, "trait"), name(source, *node)]);
        let owner = all.iter().map(|(_, outer)| outer).find(|outer| Some(outer.node) == block);
        functions.push(Function {
            name: names.collect::<Vec<_>>().join(" "),
            range: item.range(),
            owner: owner.unwrap_or(item).range(),
            nodes: item.nodes(source),
            stub: Vec::from_iter(values.stub().filter(|_| !item.node.has_error())),
            constructor: None,
        });
    }
    functions
}

/// Makes values for one function to return.
struct Values<'a> {
    source: &'a Source<'a>,
    /// The structs and enums of its file.
    types: &'a [&'a Item<'a>],
    function: Node<'a>,
    own_type: &'a str,
    is_const: bool,
}

impl Values<'_> {
    fn stub(&self) -> Option<Edit> {
        let body = self.function.child_by_field_name("body")?;
        let returned = self.function.child_by_field_name("return_type");
        let value = returned.map_or(Some(String::new()), |returned| self.of(returned, 0))?;
        let may_fall_through = value.contains("break 'stub");
        // Every return of an `impl Trait` must have one type, so the old body cannot stay.
        if returned.is_some_and(|returned| !find(returned, &[], |node| node.kind() == "abstract_type").is_empty()) {
            return (!may_fall_through).then(|| (body.byte_range(), format!("{{ {value} }}")));
        }
        let attribute = children(body).into_iter().rfind(|node| node.kind() == "inner_attribute_item");
        let at = attribute.map_or(body.start_byte() + 1, |attribute| attribute.end_byte());
        let early_return = match may_fall_through {
            true => format!(" 'stub: {{ {MAYBE_DEFAULT} return {value}; }} "),
            false => format!(" if true {{ return {value}; }} "),
        };
        Some((at..at, early_return))
    }

    fn of(&self, of: Node, depth: usize) -> Option<String> {
        if depth > DEEPEST {
            return None;
        }
        let inner = of.child_by_field_name("type");
        match of.kind() {
            "unit_type" => Some("()".into()),
            "never_type" => None,
            "tuple_type" => Some(format!("({})", self.list(&children(of), depth)?)),
            "pointer_type" if has_child(of, "const") => Some("::core::ptr::null()".into()),
            "pointer_type" => Some("::core::ptr::null_mut()".into()),
            "reference_type" => self.reference(of, inner?),
            "abstract_type" | "dynamic_type" | "bounded_type" => self.implementing(of),
            "array_type" if !self.is_const => Some(format!(
                "::core::array::from_fn(|_| {})",
                self.of(of.child_by_field_name("element")?, depth + 1).filter(|it| !it.contains("'stub"))?
            )),
            _ => self.named(of, depth),
        }
    }

    fn list(&self, types: &[Node], depth: usize) -> Option<String> {
        types.iter().map(|of| Some(self.of(*of, depth + 1)? + ", ")).collect()
    }

    /// The function's `self` as it is written, such as `&mut self`.
    fn receiver(&self) -> &str {
        let first = field_children(self.function, "parameters").first().copied();
        first.filter(|first| first.kind() == "self_parameter").map_or("", |first| self.source.of(first))
    }

    fn reference(&self, reference: Node, to: Node) -> Option<String> {
        let is_mutable = has_child(reference, "mutable_specifier");
        Some(match self.source.of(to) {
            "str" if !is_mutable => "\"\"".into(),
            _ if to.kind() == "array_type" && to.child_by_field_name("length").is_none() => {
                if is_mutable { "&mut []" } else { "&[]" }.into()
            }
            name if (name == "Self" || name == self.own_type) && self.receiver().starts_with('&') => {
                (self.receiver().contains("mut ") || !is_mutable).then_some("self")?.into()
            }
            _ => return None,
        })
    }

    fn implementing(&self, of: Node) -> Option<String> {
        let bound =
            *find(of, &[], |node| matches!(node.kind(), "generic_type" | "type_identifier" | "scoped_type_identifier"))
                .first()?;
        let binding = field_children(bound, "type_arguments").into_iter().find(|it| it.kind() == "type_binding");
        let bound_type = binding.and_then(|binding| binding.child_by_field_name("type"));
        match type_name(self.source, bound) {
            "Iterator" | "IntoIterator" | "DoubleEndedIterator" | "ExactSizeIterator" => {
                Some(format!("::core::iter::empty::<{}>()", self.source.of(bound_type?)))
                    .filter(|it| !it.contains("impl "))
            }
            "Future" => Some(format!("::core::future::ready({})", self.of(bound_type?, DEEPEST - 1)?)),
            "Display" | "Debug" | "ToString" => Some("\"\"".into()),
            _ => None,
        }
    }

    fn named(&self, of: Node, depth: usize) -> Option<String> {
        let (written, name) = (self.source.of(of), type_name(self.source, of));
        let arguments = field_children(of, "type_arguments");
        let first = arguments.iter().find(|argument| argument.kind() != "lifetime");
        let is_own = written == "Self" || written == self.own_type;
        if is_own && depth == 0 && matches!(self.receiver(), "self" | "mut self") {
            return Some("self".into());
        }
        let name = if is_own { self.own_type } else { name };
        let is_local = is_own || of.kind() != "scoped_type_identifier";
        if let Some(item) = self.types.iter().find(|item| is_local && self.source.field(item.node, "name") == name) {
            return self.built(item, depth).or_else(|| self.maybe_default(written, is_own));
        }
        let path = self.source.of(of.child_by_field_name("type").unwrap_or(of));
        Some(match name {
            "bool" => "false".into(),
            "char" => "'\\0'".into(),
            "f32" | "f64" => "0.0".into(),
            _ if of.kind() == "primitive_type" => "0".into(),
            "Option" => "None".into(),
            "Result" => format!("Ok({})", first.map_or(Some("()".into()), |first| self.of(*first, depth + 1))?),
            "String" | "Vec" => format!("{path}::new()"),
            "Ordering" if self.source.text.contains("cmp::") => format!("{path}::Equal"),
            "Box" | "Rc" | "Arc" if first.is_some_and(|it| !among(it.kind(), "array_type primitive_type")) => {
                match first.and_then(|first| self.of(*first, depth + 1)).filter(|value| !value.contains("'stub")) {
                    Some(value) => format!("{path}::new({value})"),
                    None => self.maybe_default(written, is_own)?,
                }
            }
            _ => self.maybe_default(written, is_own)?,
        })
    }

    /// A struct from the values of its fields, or an enum's first variant.
    fn built(&self, item: &Item, depth: usize) -> Option<String> {
        let source = self.source;
        if item.node.child_by_field_name("type_parameters").is_some() {
            return None;
        }
        let derives_default = |attribute: &Node| matches!(&words(source, *attribute)[..], ["derive", all @ ..] if all.contains(&"Default"));
        if !self.is_const && item.attributes.iter().any(derives_default) {
            return Some("Default::default()".into());
        }
        let (mut path, mut shape) = (source.field(item.node, "name").to_owned(), item.node);
        let is_conditional = |item: &Item| item.attributes.iter().any(|it| words(source, *it).first() == Some(&"cfg"));
        if item.node.kind() == "enum_item" {
            shape = items(item.node.child_by_field_name("body")?).into_iter().find(|it| !is_conditional(it))?.node;
            path = format!("{path}::{}", source.field(shape, "name"));
        }
        let Some(body) = shape.child_by_field_name("body") else { return Some(path) };
        if items(body).iter().any(is_conditional) {
            return None;
        }
        if body.kind() == "ordered_field_declaration_list" {
            let types: Vec<Node> = body.children_by_field_name("type", &mut body.walk()).collect();
            return Some(format!("{path}({})", self.list(&types, depth)?));
        }
        let field = |it: &Item| {
            Some(format!(
                "{}: {}, ",
                source.field(it.node, "name"),
                self.of(it.node.child_by_field_name("type")?, depth + 1)?
            ))
        };
        Some(format!("{path} {{ {}}}", items(body).iter().map(field).collect::<Option<String>>()?))
    }

    /// Leaves it to the compiler whether a type has a default. Without one, the old body runs.
    fn maybe_default(&self, written: &str, is_own: bool) -> Option<String> {
        // A type's `default` often calls a constructor, which must not call it back.
        let may_recurse = is_own && self.receiver().is_empty();
        let probe = format!("(&Stub::<{written}>(::core::marker::PhantomData)).stub()");
        (!self.is_const && !may_recurse)
            .then(|| format!("match {probe} {{ Some(value) => value, None => break 'stub }}"))
    }
}
