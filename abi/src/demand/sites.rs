//! Chooses where a function tests that objects are ready.
//!
//! A test may come anywhere that dominates the use. Each costs some thirty bytes, and one that is
//! too early builds pages for nothing. So one test serves all the uses that follow it for certain,
//! and those of the clean-ups that an exception would run. It stands outside any loop.

use super::{Code, GlobalId};
use petgraph::algo::dominators::{Dominators, simple_fast};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Reversed, Walker};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many steps a search for an earlier test takes, so that a huge function takes linear time.
pub(super) const FARTHEST: usize = 64;

/// The objects that one test is for.
pub(super) struct Need {
    pub instruction: usize,
    pub objects: Vec<GlobalId>,
    /// The index of a test that has always run before it.
    pub after: Option<usize>,
    /// Whether every call of the function comes here, if it returns.
    pub is_certain: bool,
    pub ran: Option<bool>,
}

struct Flow {
    /// Each block after those that dominate it. A block that cannot run is not here.
    order: Vec<NodeIndex>,
    dominators: Dominators<NodeIndex>,
    /// Of the paths that throw nothing.
    post_dominators: Dominators<NodeIndex>,
    in_loop: FxHashSet<NodeIndex>,
    /// Those that run with no exception.
    normal: FxHashSet<NodeIndex>,
}

impl Flow {
    fn of(code: &Code) -> Self {
        let (entry, exit) = (NodeIndex::new(0), NodeIndex::new(code.blocks.len()));
        let mut graph = DiGraph::<(), ()>::new();
        (0..=code.blocks.len()).for_each(|_| _ = graph.add_node(()));
        for (from, block) in graph.node_indices().zip(&code.blocks) {
            let successors = block.successors.iter().map(|&it| NodeIndex::new(it));
            graph.extend_with_edges(
                successors.chain(block.returns.then_some(exit)).map(|to| (from, to)),
            );
        }
        let post_dominators = simple_fast(Reversed(&graph), exit);
        let normal = DfsPostOrder::new(&graph, entry).iter(&graph).collect();
        for (from, block) in graph.node_indices().zip(&code.blocks) {
            graph.extend_with_edges(block.landing_pad.map(|to| (from, NodeIndex::new(to))));
        }
        let cycles = kosaraju_scc(&graph)
            .into_iter()
            .filter(|it| it.len() > 1 || graph.contains_edge(it[0], it[0]));
        let mut order: Vec<_> = DfsPostOrder::new(&graph, entry).iter(&graph).collect();
        order.reverse();
        Self {
            order,
            dominators: simple_fast(&graph, entry),
            post_dominators,
            in_loop: cycles.flatten().collect(),
            normal,
        }
    }

    /// The block itself comes first.
    fn dominators(&self, block: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        self.dominators.dominators(block).into_iter().flatten()
    }

    fn always_leads(&self, from: NodeIndex, to: NodeIndex) -> bool {
        self.post_dominators
            .dominators(from)
            .into_iter()
            .flatten()
            .take(FARTHEST)
            .any(|it| it == to)
    }
}

pub(super) fn place(code: &Code, is_wanted: impl Fn(GlobalId) -> bool) -> Vec<Need> {
    let mut sites = code.sites.iter().filter(|it| is_wanted(it.object)).peekable();
    if sites.peek().is_none() {
        return Vec::new();
    }
    let flow = Flow::of(code);
    let mut by_block: FxHashMap<NodeIndex, Need> = FxHashMap::default();
    for site in sites {
        let own = NodeIndex::new(code.blocks.partition_point(|it| it.last < site.instruction));
        let suits = |it: &NodeIndex| !flow.in_loop.contains(it) || site.ran == Some(false);
        let block = flow.dominators(own).take(FARTHEST).find(suits).unwrap_or(own);
        let instruction =
            if block == own { site.instruction } else { code.blocks[block.index()].last };
        let blank =
            || Need { instruction, objects: Vec::new(), after: None, is_certain: false, ran: None };
        let need = by_block.entry(block).or_insert_with(blank);
        (need.instruction, need.ran) = (need.instruction.min(instruction), need.ran.max(site.ran));
        need.objects.push(site.object);
    }

    let (mut needs, mut served_by) = (Vec::<Need>::new(), FxHashMap::<NodeIndex, usize>::default());
    for (block, mut need) in flow.order.iter().filter_map(|it| by_block.remove_entry(it)) {
        let earlier =
            flow.dominators(block).take(FARTHEST).find_map(|it| Some((it, *served_by.get(&it)?)));
        let joins = |&(before, test): &(NodeIndex, usize)| {
            let is_needless = needs[test].ran == Some(true) && need.ran == Some(false);
            !flow.normal.contains(&block) || (flow.always_leads(before, block) && !is_needless)
        };
        if let Some((_, test)) = earlier.filter(joins) {
            needs[test].objects.append(&mut need.objects);
            served_by.insert(block, test);
        } else {
            served_by.insert(block, needs.len());
            let is_certain = flow.always_leads(NodeIndex::new(0), block);
            needs.push(Need { after: earlier.map(|(_, test)| test), is_certain, ..need });
        }
    }
    needs
}
