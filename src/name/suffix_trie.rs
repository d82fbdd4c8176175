//! The suffix matcher: a trie of labels, right to left, whose edges share one hash table.
//!
//! Precedence between rules is settled when the trie is built, so a match only finds the deepest
//! node on the name's path and reads both answers from it.

use foldhash::HashMap;

use super::Section;
use super::suffix_shortcut::Shortcut;
use super::window::{WINDOW_BYTES, Window};

/// The list's deepest rule has 7 labels.
pub(super) const MAX_RULE_LABELS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    Wildcard,
    Exception,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rule {
    /// Labels in the public suffix that the rule gives.
    pub(super) labels: u8,
    pub(super) kind: Kind,
    pub(super) section: Option<Section>,
}

pub(super) const DEFAULT_RULE: Rule = Rule { labels: 1, kind: Kind::Wildcard, section: None };

/// A rule, with the offsets at which its suffix and the registered domain start.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub(super) rule: Rule,
    pub(super) suffix: usize,
    pub(super) domain: usize,
}

type NodeId = u32;
const ROOT: NodeId = 0;

/// The prevailing rules, by the ICANN section and by the whole list.
#[derive(Clone, Copy)]
struct Answers {
    /// For the name that ends at this node.
    exact: [Rule; 2],
    /// For names below it that reach no deeper node.
    below: [Rule; 2],
}

#[derive(Default)]
struct Edges {
    short: HashMap<(NodeId, Window), NodeId>,
    long: HashMap<Box<[u8]>, HashMap<NodeId, NodeId>>,
}

pub(super) struct Trie {
    edges: Edges,
    answers: Vec<Answers>,
    shortcut: Shortcut,
}

impl Trie {
    #[inline(always)]
    pub(super) fn find(&self, name: &[u8]) -> [Cut; 2] {
        self.shortcut.find(name).unwrap_or_else(|| self.walk(name))
    }

    #[inline(never)]
    fn walk(&self, name: &[u8]) -> [Cut; 2] {
        // starts[n] is where the name's last n labels start.
        let mut starts = [0; 16];
        let (mut node, mut depth, mut end) = (ROOT, 0, name.len());
        let rules = loop {
            let (start, packed) = label_before(name, end);
            depth += 1;
            starts[depth % 16] = start;
            let child = match packed {
                Some(packed) => self.edges.short.get(&(node, packed)),
                None => self.edges.long.get(&name[start..end]).and_then(|parents| parents.get(&node)),
            };
            match child {
                Some(&child) if start == 0 => break self.answers[child as usize].exact,
                Some(&child) => (node, end) = (child, start - 1),
                None => {
                    let rules = self.answers[node as usize].below;
                    // A wildcard took this label, so the registered domain is one further.
                    if usize::from(rules[1].labels) == depth && start > 0 {
                        starts[(depth + 1) % 16] = label_before(name, start - 1).0;
                    }
                    break rules;
                }
            }
        };
        let start = |labels: u8| starts[usize::from(labels) % 16];
        rules.map(|rule| Cut { rule, suffix: start(rule.labels), domain: start(rule.labels + 1) })
    }
}

/// Where the label that ends at `end` starts, and the label itself if it is short.
#[inline(always)]
fn label_before(name: &[u8], end: usize) -> (usize, Option<Window>) {
    let window = Window::before(name, end);
    match (window.dots().trailing_zeros() as usize).min(end) {
        WINDOW_BYTES.. => (memchr::memrchr(b'.', &name[..end]).map_or(0, |dot| dot + 1), None),
        length => (end - length, Some(window.last(length))),
    }
}

#[derive(Default)]
struct Node {
    parent: NodeId,
    depth: u8,
    /// The end of the name that it stands for, and that name's length.
    suffix: (Window, usize),
    /// The section of the rule of each [`Kind`] that ends here.
    rules: [Option<Section>; 3],
}

pub(super) struct TrieBuilder {
    edges: Edges,
    nodes: Vec<Node>,
}

impl TrieBuilder {
    pub(super) fn new() -> Self {
        let mut edges = Edges::default();
        edges.short.reserve(12_000);
        Self { edges, nodes: vec![Node::default()] }
    }

    /// `name` is the rule less its `*.` or `!`, of at most [`MAX_RULE_LABELS`] labels.
    pub(super) fn add(&mut self, name: &str, kind: Kind, section: Section) {
        let (mut node, mut end) = (ROOT, Some(name.len()));
        while let Some(label_end) = end {
            let (start, packed) = label_before(name.as_bytes(), label_end);
            let fresh = self.nodes.len() as NodeId;
            let child = *match packed {
                Some(packed) => self.edges.short.entry((node, packed)).or_insert(fresh),
                None => {
                    let parents = self.edges.long.entry(name.as_bytes()[start..label_end].into()).or_default();
                    parents.entry(node).or_insert(fresh)
                }
            };
            if child == fresh {
                let (depth, bytes) = (self.nodes[node as usize].depth + 1, name.len() - start);
                let suffix = (Window::before(name.as_bytes(), name.len()).last(bytes), bytes);
                self.nodes.push(Node { parent: node, depth, suffix, rules: [None; 3] });
            }
            (node, end) = (child, start.checked_sub(1));
        }
        self.nodes[node as usize].rules[kind as usize].get_or_insert(section);
    }

    pub(super) fn build(self) -> Trie {
        let mut answers = vec![Answers { exact: [DEFAULT_RULE; 2], below: [DEFAULT_RULE; 2] }];
        for node in self.nodes.iter().skip(1) {
            let inherited = answers[node.parent as usize].below;
            let icann = node.prevailing(inherited[0], |section| section == Section::Icann);
            let full = node.prevailing(inherited[1], |_| true);
            answers.push(Answers { exact: [icann.0, full.0], below: [icann.1, full.1] });
        }
        let mut shortcut = Shortcut::new();
        // Two suffixes may want one slot, and the shallower has more names under it.
        for depth in 1..=3 {
            for (node, answers) in self.nodes.iter().zip(&answers).filter(|(node, _)| node.depth == depth) {
                let is_plain = answers
                    .exact
                    .iter()
                    .chain(&answers.below)
                    .all(|rule| rule.kind == Kind::Plain || rule.section.is_none());
                shortcut.add(node.suffix.0, node.suffix.1, depth, is_plain.then_some(answers.exact));
            }
        }
        Trie { edges: self.edges, answers, shortcut }
    }
}

impl Node {
    /// The rules for this name and for those below it: an exception wins, and else the longest.
    fn prevailing(&self, inherited: Rule, counts: impl Fn(Section) -> bool) -> (Rule, Rule) {
        let own = |kind: Kind, labels: u8| {
            let section = self.rules[kind as usize].filter(|&section| counts(section));
            section.map(|_| Rule { labels, kind, section })
        };
        let inherited_exception = (inherited.kind == Kind::Exception).then_some(inherited);
        if let Some(exception) = own(Kind::Exception, self.depth - 1).or(inherited_exception) {
            return (exception, exception);
        }
        let exact = own(Kind::Plain, self.depth).unwrap_or(inherited);
        (exact, own(Kind::Wildcard, self.depth + 1).unwrap_or(exact))
    }
}
