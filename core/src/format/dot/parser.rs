//! The grammar of DOT: from tokens to nodes and edges, with the attributes that mean something in
//! an automaton.

use std::borrow::Cow;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lexer::{Lexer, Text, Token};
use crate::format::draft::MAX_TRANSITIONS;
use crate::format::error::{Cause, Problem};

/// The deepest that subgraphs can nest.
const MAX_DEPTH: usize = 100;

#[derive(Default)]
pub struct Graph<'a> {
    /// Where the graph begins.
    pub offset: usize,
    /// Those of the outermost graph, each with its offset.
    pub attributes: FxHashMap<Cow<'a, str>, (Cow<'a, str>, usize)>,
    pub nodes: IndexMap<Cow<'a, str>, Node, FxBuildHasher>,
    pub edges: Vec<Edge>,
    /// The distinct labels of nodes and edges, so that each is interpreted once.
    pub labels: IndexSet<Text<'a>, FxBuildHasher>,
}

pub struct Node {
    /// Where it is first named.
    pub offset: usize,
    pub look: Look,
}

pub struct Edge {
    pub offset: usize,
    pub source: usize,
    pub target: usize,
    pub look: Look,
}

/// The attributes of a node or an edge. `None` is for those that are not set.
#[derive(Clone, Copy, Default)]
pub struct Look {
    /// An index into [`Graph::labels`].
    pub label: Option<u32>,
    pub shape: Option<Shape>,
    pub two_borders: Option<bool>,
    pub invisible: Option<bool>,
    pub root: Option<bool>,
    pub red: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Double,
    Borderless,
    Other,
}

impl Look {
    fn or(self, defaults: Self) -> Self {
        Self {
            label: self.label.or(defaults.label),
            shape: self.shape.or(defaults.shape),
            two_borders: self.two_borders.or(defaults.two_borders),
            invisible: self.invisible.or(defaults.invisible),
            root: self.root.or(defaults.root),
            red: self.red.or(defaults.red),
        }
    }
}

/// What `node [...]` and `edge [...]` have set.
#[derive(Clone, Copy, Default)]
struct Defaults {
    node: Look,
    edge: Look,
}

#[derive(Default)]
struct Subgraph {
    defaults: Defaults,
    members: IndexSet<usize, FxBuildHasher>,
}

pub fn parse(text: &str) -> Result<Graph<'_>, Problem> {
    let mut lexer = Lexer::new(text);
    let (token, offset) = lexer.next()?;
    let mut parser = Parser {
        lexer,
        token,
        offset,
        graph: Graph { offset, ..Graph::default() },
        defaults: Defaults::default(),
        open: Vec::new(),
        named: FxHashMap::default(),
        short_names: FxHashMap::default(),
        endpoints: Vec::new(),
        recalled: 0,
    };
    parser.eat("strict")?;
    parser.expect("digraph")?;
    parser.optional_id()?;
    parser.body()?;
    match parser.token {
        Token::End => Ok(parser.graph),
        _ => Err(parser.unexpected("the end of the file, which holds one model")),
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    /// The next token, and its offset.
    token: Token<'a>,
    offset: usize,
    graph: Graph<'a>,
    /// Those in force.
    defaults: Defaults,
    /// The subgraphs around the next token, outermost first.
    open: Vec<Subgraph>,
    /// A name opens the same subgraph again.
    named: FxHashMap<Cow<'a, str>, Subgraph>,
    /// Finds most nodes with one cache miss, where [`Graph::nodes`] takes three.
    short_names: FxHashMap<[u8; 12], u32>,
    /// A stack of the nodes of the statements that are being read.
    endpoints: Vec<usize>,
    /// How many members of subgraphs have been listed, since a short name can stand for many.
    recalled: usize,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>, Problem> {
        let (token, offset) = self.lexer.next()?;
        self.offset = offset;
        Ok(std::mem::replace(&mut self.token, token))
    }

    #[inline(always)]
    fn sees(&self, fixed: &str) -> bool {
        matches!(self.token, Token::Fixed(text) if text == fixed)
    }

    #[inline(always)]
    fn eat(&mut self, fixed: &str) -> Result<bool, Problem> {
        Ok(self.sees(fixed) && self.advance().map(|_| true)?)
    }

    #[inline(always)]
    fn expect(&mut self, fixed: &str) -> Result<(), Problem> {
        match self.eat(fixed)? {
            true => Ok(()),
            false => Err(self.unexpected(&format!("`{fixed}`"))),
        }
    }

    fn unexpected(&self, expected: &str) -> Problem {
        Cause::Syntax(format!("expected {expected}, found {}", self.token)).at(self.offset)
    }

    fn too_large(&self, what: &'static str, limit: usize) -> Problem {
        Cause::TooLarge { what, limit }.at(self.offset)
    }

    fn optional_id(&mut self) -> Result<Option<Text<'a>>, Problem> {
        let Token::Id(text) = &mut self.token else {
            return Ok(None);
        };
        let text = std::mem::take(text);
        self.advance()?;
        Ok(Some(text))
    }

    fn id(&mut self, expected: &str) -> Result<Text<'a>, Problem> {
        self.optional_id()?.ok_or_else(|| self.unexpected(expected))
    }

    fn body(&mut self) -> Result<(), Problem> {
        self.expect("{")?;
        while !self.eat("}")? {
            if !self.eat(";")? {
                self.statement()?;
            }
        }
        Ok(())
    }

    fn statement(&mut self) -> Result<(), Problem> {
        let offset = self.offset;
        if self.eat("graph")? {
            return self.attributes(Self::set_graph_attribute);
        }
        if self.eat("node")? {
            let node = self.look()?;
            self.set_defaults(|defaults| defaults.node = node.or(defaults.node));
            return Ok(());
        }
        if self.eat("edge")? {
            let edge = self.look()?;
            self.set_defaults(|defaults| defaults.edge = edge.or(defaults.edge));
            return Ok(());
        }
        let first = self.optional_id()?;
        match first {
            Some(name) if self.eat("=")? => {
                let value = self.id("a value")?;
                self.set_graph_attribute(name, value, offset);
                Ok(())
            }
            _ => self.nodes_or_edges(first, offset),
        }
    }

    fn nodes_or_edges(&mut self, first: Option<Text<'a>>, offset: usize) -> Result<(), Problem> {
        let base = self.endpoints.len();
        let is_subgraph = first.is_none();
        self.endpoint(first, offset, "a statement or `}`")?;
        // The ends of each `->`, as ranges of `endpoints`. Most statements have one.
        let mut last = None;
        let mut earlier = Vec::new();
        let mut sources = base..self.endpoints.len();
        while self.eat("->")? {
            let (offset, name) = (self.offset, self.optional_id()?);
            self.endpoint(name, offset, "the edge's target")?;
            let targets = sources.end..self.endpoints.len();
            earlier.extend(last.replace((sources, targets.clone())));
            sources = targets;
        }
        let look = self.look()?;
        if last.is_none() && !is_subgraph {
            for &node in &self.endpoints[base..] {
                let old = &mut self.graph.nodes[node].look;
                *old = look.or(*old);
            }
        }
        for (sources, targets) in earlier.into_iter().chain(last) {
            if self.graph.edges.len() + sources.len() * targets.len() > MAX_TRANSITIONS {
                return Err(self.too_large("edges", MAX_TRANSITIONS));
            }
            for &source in &self.endpoints[sources] {
                let edge =
                    |&target| Edge { offset, source, target, look: look.or(self.defaults.edge) };
                let edges = self.endpoints[targets.clone()].iter().map(edge);
                self.graph.edges.extend(edges);
            }
        }
        self.endpoints.truncate(base);
        Ok(())
    }

    /// Pushes the nodes of a list that starts with `first`, or else of a subgraph.
    fn endpoint(
        &mut self,
        first: Option<Text<'a>>,
        offset: usize,
        expected: &str,
    ) -> Result<(), Problem> {
        match first {
            Some(name) => self.node(name, offset)?,
            None if self.sees("subgraph") || self.sees("{") => return self.subgraph(),
            None => return Err(self.unexpected(expected)),
        }
        while self.eat(",")? {
            let (offset, name) = (self.offset, self.id("a node")?);
            self.node(name, offset)?;
        }
        Ok(())
    }

    fn node(&mut self, name: Text<'a>, offset: usize) -> Result<(), Problem> {
        while self.eat(":")? {
            self.id("a port")?;
        }
        let key = short_key(&name.value);
        let number = || {
            let entry = self.graph.nodes.entry(name.value);
            let (index, look) = (entry.index(), self.defaults.node);
            entry.or_insert(Node { offset, look });
            index as u32
        };
        let node = match key {
            Some(key) => *self.short_names.entry(key).or_insert_with(number),
            None => number(),
        } as usize;
        self.endpoints.push(node);
        for subgraph in &mut self.open {
            subgraph.members.insert(node);
        }
        Ok(())
    }

    fn subgraph(&mut self) -> Result<(), Problem> {
        if self.open.len() == MAX_DEPTH {
            return Err(self.too_large("nested subgraphs", MAX_DEPTH));
        }
        let name = match self.eat("subgraph")? {
            true => self.optional_id()?.map(|name| name.value),
            false => None,
        };
        let known = name.as_ref().and_then(|name| self.named.remove(name));
        let subgraph = known.unwrap_or_default();
        let outer = self.defaults;
        self.defaults.node = subgraph.defaults.node.or(outer.node);
        self.defaults.edge = subgraph.defaults.edge.or(outer.edge);
        self.open.push(subgraph);
        self.body()?;
        self.defaults = outer;
        let subgraph = self.open.pop().expect("pushed above");
        self.recalled += subgraph.members.len();
        if self.recalled > MAX_TRANSITIONS {
            return Err(self.too_large("members of subgraphs", MAX_TRANSITIONS));
        }
        self.endpoints.extend(&subgraph.members);
        self.named.extend(name.map(|name| (name, subgraph)));
        Ok(())
    }

    fn set_defaults(&mut self, set: impl Fn(&mut Defaults)) {
        set(&mut self.defaults);
        if let Some(subgraph) = self.open.last_mut() {
            set(&mut subgraph.defaults);
        }
    }

    fn set_graph_attribute(&mut self, name: Text<'a>, value: Text<'a>, offset: usize) {
        if self.open.is_empty() {
            let attribute = (value.value, offset);
            self.graph.attributes.insert(name.value, attribute);
        }
    }

    fn attributes(
        &mut self,
        mut set: impl FnMut(&mut Self, Text<'a>, Text<'a>, usize),
    ) -> Result<(), Problem> {
        while self.eat("[")? {
            while !self.eat("]")? {
                let (offset, name) = (self.offset, self.id("an attribute or `]`")?);
                self.expect("=")?;
                let value = self.id("a value")?;
                set(self, name, value, offset);
                if !self.eat(",")? {
                    self.eat(";")?;
                }
            }
        }
        Ok(())
    }

    fn look(&mut self) -> Result<Look, Problem> {
        let mut look = Look::default();
        self.attributes(|parser, name, text, _| {
            let is_any = |words: &[&str]| words.iter().any(|w| w.eq_ignore_ascii_case(&text.value));
            match &*name.value {
                "label" => look.label = Some(parser.graph.labels.insert_full(text).0 as u32),
                "shape" if is_any(&["doublecircle", "doubleoctagon"]) => {
                    look.shape = Some(Shape::Double);
                }
                "shape" if is_any(&["none", "plain", "plaintext", "point"]) => {
                    look.shape = Some(Shape::Borderless);
                }
                "shape" => look.shape = Some(Shape::Other),
                "peripheries" => look.two_borders = Some(text.value == "2"),
                "style" => look.invisible = Some(text.value.contains("invis")),
                "color" => look.red = Some(is_any(&["red"])),
                "root" => look.root = Some(is_any(&["true", "yes", "1"])),
                _ => {}
            }
        })?;
        Ok(look)
    }
}

/// A name that fits, padded with a byte that no text holds.
fn short_key(name: &str) -> Option<[u8; 12]> {
    let mut key = [u8::MAX; 12];
    key.get_mut(..name.len())?.copy_from_slice(name.as_bytes());
    Some(key)
}
