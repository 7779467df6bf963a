//! Questions about a place in a parsed file. The grammars name their nodes alike, so one list of each sort serves all.

use std::cell::Cell;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::source::Source;

/// The parser reports once in a hundred steps. Real code takes under two steps a byte, and a megabyte of it a second.
const BYTES_A_REPORT: usize = 25;
const CHUNK: usize = 4 << 10;
/// How many times over the parser may read a file.
const MOST_READINGS: usize = 50;
const MOST_HERE_DOCUMENTS: usize = 500;
const DEEPEST: usize = 500;

const FUNCTIONS: &str = "function_definition function_declaration function_expression generator_function_declaration \
    arrow_function method_definition method_declaration func_literal function_item closure_expression lambda \
    lambda_expression constructor_declaration local_function_statement accessor_declaration property_declaration \
    operator_declaration method singleton_method do_block";
const BLOCKS: &str = "block statement_block statement_list body_statement block_body compound_statement constructor_body \
    arrow_expression_clause then else do_group";
const ARMS: &str = "match_arm switch_case switch_default expression_case default_case type_case switch_section switch_rule \
    switch_block_statement_group switch_expression_arm case_item";
const CONDITIONS: &str = "if_statement if_expression if unless if_modifier unless_modifier conditional ternary_expression \
    conditional_expression binary_expression boolean_operator binary list case case_statement switch_statement \
    switch_expression expression_switch_statement type_switch_statement select_statement match_statement match_expression \
    except_clause catch_clause rescue rescue_modifier for_statement while_statement";
const TYPES: &str = "class_definition class_declaration abstract_class_declaration class module impl_item trait_item \
    interface_declaration struct_declaration record_declaration enum_declaration mod_item";

fn is(node: Node<'_>, kinds: &str) -> bool {
    node.is_named() && kinds.split(' ').any(|kind| kind == node.kind())
}

fn is_comment(node: Node<'_>) -> bool {
    node.kind().ends_with("comment")
}

/// `None` for a file that takes more work than any real code of its size.
pub fn parse(source: &Source<'_>) -> Option<Tree> {
    // The shell's scanner goes through every here-document that is still open, at each step.
    if source.language?.is_shell() && source.text.matches("<<").nth(MOST_HERE_DOCUMENTS).is_some() {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&source.language?.grammar?()).ok()?;
    // A grammar's own scanner may read far ahead at every step, so what it reads is counted too.
    let bytes = source.text.as_bytes();
    let (steps, chunks) =
        (Cell::new(100 + bytes.len() / BYTES_A_REPORT), Cell::new(100 + MOST_READINGS * bytes.len() / CHUNK));
    let spend = |left: &Cell<usize>| left.replace(left.get().saturating_sub(1)) > 0;
    let mut progress = |_: &ParseState| {
        if spend(&steps) && chunks.get() > 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut read =
        |at: usize, _| bytes.get(at..bytes.len().min(at + CHUNK)).filter(|_| spend(&chunks)).unwrap_or_default();
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut read, None, Some(options)).filter(|_| chunks.get() > 0)
}

pub struct Place<'a> {
    text: &'a str,
    /// From the root to the smallest node that has the place.
    chain: Vec<Node<'a>>,
}

impl<'a> Place<'a> {
    pub fn at(tree: &'a Tree, text: &'a str, offset: usize) -> Option<Self> {
        let (mut chain, leaf) =
            (vec![tree.root_node()], tree.root_node().descendant_for_byte_range(offset, offset + 1)?);
        while let Some(child) =
            chain.last().filter(|node| **node != leaf).and_then(|node| node.child_with_descendant(leaf))
        {
            chain.push(child);
            if chain.len() > DEEPEST {
                return None;
            }
        }
        Some(Self { text, chain })
    }

    pub fn text(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub fn is_in_error(&self) -> bool {
        self.chain.iter().any(Node::is_error)
    }

    pub fn comment(&self) -> Option<Node<'a>> {
        self.chain.iter().copied().find(|node| is_comment(*node))
    }

    pub fn is_in_string(&self) -> bool {
        let is_text = |kind: &str| ["string", "heredoc", "regex", "jsx_text"].iter().any(|it| kind.contains(it));
        self.chain.iter().any(|node| is_text(node.kind()))
    }

    fn innermost(&self, kinds: &str) -> Option<usize> {
        self.chain.iter().rposition(|node| is(*node, kinds))
    }

    pub fn function(&self) -> Option<Node<'a>> {
        self.innermost(FUNCTIONS).map(|at| self.chain[at])
    }

    /// The functions around it that have a name, innermost first.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        let functions = self.chain.iter().enumerate().skip(1).rev().filter(|(_, node)| is(**node, FUNCTIONS));
        functions.filter_map(|(at, function)| {
            let given = || {
                ["name", "key", "left", "property", "pattern"]
                    .iter()
                    .find_map(|it| self.chain[at - 1].child_by_field_name(it))
            };
            Some(self.text(function.child_by_field_name("name").or_else(given)?))
        })
    }

    /// What is written before the body of each function and type around it, annotations included, innermost first.
    pub fn headers(&self) -> impl Iterator<Item = Header<'a>> {
        let owners = self.chain.iter().skip(1).rev().filter(|node| is(**node, FUNCTIONS) || is(**node, TYPES));
        owners.map(|owner| {
            let is_annotation =
                |node: &Node<'_>| matches!(node.kind(), "decorator" | "attribute_item") || is_comment(*node);
            let before = std::iter::successors(owner.prev_named_sibling(), Node::prev_named_sibling).take(20);
            let annotations = before.take_while(is_annotation).filter(|node| !is_comment(*node));
            let start = annotations.last().unwrap_or(*owner).start_byte();
            let end = body(*owner).map_or(owner.end_byte(), |body| body.start_byte());
            let name =
                ["name", "type"].iter().find_map(|it| owner.child_by_field_name(it)).map_or("", |it| self.text(it));
            Header {
                text: self.text.get(start..end).unwrap_or_default(),
                name,
                is_type: is(*owner, TYPES),
                row: owner.start_position().row,
            }
        })
    }

    /// The statement that it is in, and how deep in the chain that is.
    fn statement_at(&self) -> Option<usize> {
        (1..self.chain.len()).rev().find(|&at| {
            let (parent, node) = (self.chain[at - 1], self.chain[at]);
            let is_body = is(parent, FUNCTIONS) && body(parent) == Some(node);
            let is_arm = is(parent, ARMS) && parent.named_child(0) != Some(node);
            node.is_named() && (at == 1 || is(parent, BLOCKS) || is_body || is_arm)
        })
    }

    pub fn statement(&self) -> Option<Node<'a>> {
        self.statement_at().map(|at| self.chain[at])
    }

    /// Whether its statement stands in the function's own body, and not in a branch of it.
    pub fn is_in_body(&self) -> bool {
        let (Some(function), Some(statement)) = (self.innermost(FUNCTIONS), self.statement_at()) else { return false };
        function < statement
            && !is(self.chain[statement], CONDITIONS)
            && self.chain[function + 1..statement].iter().all(|node| is(*node, BLOCKS))
    }

    /// The statements of the function around it, less comments and its docstring.
    pub fn body(&self) -> Vec<Node<'a>> {
        let (mut statements, mut pending) = (Vec::new(), Vec::from_iter(self.function().and_then(body)));
        while let Some(node) = pending.pop().filter(|_| statements.len() < 1000) {
            if is(node, BLOCKS) {
                pending.extend(node.named_children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
            } else if !is_comment(node) && !self.text(node).starts_with("\"\"\"") && !self.text(node).starts_with("'''")
            {
                statements.push(node);
            }
        }
        statements
    }

    /// Whether it runs only sometimes: in a branch, or after a statement that may return.
    pub fn is_conditional(&self) -> bool {
        let start = self.chain[self.chain.len() - 1].start_byte();
        let may_return = |node: Node<'_>| node.end_byte() <= start && self.text(node).contains("return");
        self.chain
            .iter()
            .any(|node| is(*node, CONDITIONS) && !(node.kind() == "list" && self.text(*node).starts_with('[')))
            || self.body().into_iter().any(may_return)
    }

    /// Whether its function stands in for another, as under `if TYPE_CHECKING` or `except ImportError`.
    pub fn is_defined_on_a_condition(&self) -> bool {
        let around = self.innermost("function_definition").map_or(&[][..], |at| &self.chain[..at]);
        let owner = around.iter().rfind(|node| !is(**node, "block decorated_definition"));
        owner.is_some_and(|node| is(*node, "if_statement elif_clause else_clause except_clause"))
    }

    /// The annotation that it is in.
    pub fn annotation(&self) -> Option<Node<'a>> {
        self.innermost("decorator attribute_item marker_annotation annotation attribute_list").map(|at| self.chain[at])
    }

    /// The lines of what follows its comment at the same depth, from `offset` on.
    pub fn beside(&self, offset: usize) -> Option<Range<usize>> {
        let at = self.chain.iter().position(|node| is_comment(*node))?;
        self.chain[at.checked_sub(1)?].first_named_child_for_byte(offset).map(rows)
    }
}

pub struct Header<'a> {
    pub text: &'a str,
    pub name: &'a str,
    pub is_type: bool,
    pub row: usize,
}

pub fn body(owner: Node<'_>) -> Option<Node<'_>> {
    owner.child_by_field_name("body").or_else(|| owner.child_by_field_name("value"))
}

pub fn rows(node: Node<'_>) -> Range<usize> {
    node.start_position().row..node.end_position().row + 1
}
