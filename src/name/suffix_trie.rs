//! The suffix matcher: a trie of labels, right to left, whose edges share one hash table.
//!
//! Precedence between rules is settled when the trie is built, so a match only finds the deepest
//! node on the name's path and reads both answers from it.

use foldhash::HashMap;

use super::Section;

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
    labels: u8,
    pub(super) kind: Kind,
    pub(super) section: Option<Section>,
}

const DEFAULT_RULE: Rule = Rule { labels: 1, kind: Kind::Wildcard, section: None };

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

/// A label of up to 15 bytes as an integer, so that it is hashed and compared in registers.
type Packed = [u64; 2];

#[derive(Default)]
struct Edges {
    short: HashMap<(NodeId, Packed), NodeId>,
    long: HashMap<Box<[u8]>, HashMap<NodeId, NodeId>>,
}

pub(super) struct Trie {
    edges: Edges,
    answers: Vec<Answers>,
}

impl Trie {
    #[inline]
    pub(super) fn find(&self, name: &[u8]) -> [Cut; 2] {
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
fn label_before(name: &[u8], end: usize) -> (usize, Option<Packed>) {
    const ONES: u128 = u128::MAX / 255;
    let window = window_before(name, end);
    // The classic test for a zero byte, which is exact for the lowest one: here, the nearest dot.
    let undotted = window ^ (ONES * u128::from(b'.'));
    let dots = undotted.wrapping_sub(ONES) & !undotted & (ONES << 7);
    let length = (dots.trailing_zeros() as usize / 8).min(end);
    if length == 16 {
        return (memchr::memrchr(b'.', &name[..end]).map_or(0, |dot| dot + 1), None);
    }
    let label = window & (dots ^ dots.wrapping_sub(1)) >> 8;
    (end - length, Some([label as u64, (label >> 64) as u64]))
}

/// The 16 bytes before `end`, the nearest lowest, with zeros where the name has none.
#[inline(always)]
fn window_before(name: &[u8], end: usize) -> u128 {
    let word_before = |end: usize| {
        let from = end.saturating_sub(8);
        let word = u64::from_be_bytes(*name.get(from..)?.first_chunk()?);
        Some(u128::from(word.unbounded_shr(8 * (from + 8 - end) as u32)))
    };
    match (word_before(end.saturating_sub(8)), word_before(end)) {
        (Some(far), Some(near)) => far << 64 | near,
        _ => name.iter().take(end).fold(0, |window, &byte| window << 8 | u128::from(byte)),
    }
}

struct Node {
    parent: NodeId,
    depth: u8,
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
        Self { edges, nodes: vec![Node { parent: ROOT, depth: 0, rules: [None; 3] }] }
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
                self.nodes.push(Node { parent: node, depth: self.nodes[node as usize].depth + 1, rules: [None; 3] });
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
        Trie { edges: self.edges, answers }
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
