//! A topological sort, for creating each object after those that it depends on.

use std::collections::BTreeSet;

/// A dependency of one node on another.
#[derive(Clone, Copy)]
pub struct Need {
    /// The index of the node that must come first.
    pub of: usize,
    /// A need that is not sure may be a coincidence of names, so it gives way first in a cycle.
    pub is_sure: bool,
}

/// The indexes of the nodes, each after those that it needs, and otherwise in their given order.
/// `needs` has the needs of each node. A cycle is broken rather than reported.
pub fn order(needs: &[Vec<Need>]) -> Vec<usize> {
    let mut nodes = vec![Node::default(); needs.len()];
    for (index, own_needs) in needs.iter().enumerate() {
        for need in own_needs {
            if need.of == index {
                continue;
            }
            nodes[index].add_need(need.is_sure);
            nodes[need.of].dependents.push(Dependent {
                index,
                is_sure: need.is_sure,
            });
        }
    }

    let mut waiting = BTreeSet::new();
    for (index, node) in nodes.iter().enumerate() {
        waiting.insert((node.readiness(), index));
    }
    let mut ordered = Vec::new();
    while let Some((_, next)) = waiting.pop_first() {
        ordered.push(next);
        for Dependent { index, is_sure } in std::mem::take(&mut nodes[next].dependents) {
            let node = &mut nodes[index];
            // A dependent that was placed early, to break a cycle, is no longer waiting.
            if waiting.remove(&(node.readiness(), index)) {
                node.meet_need(is_sure);
                waiting.insert((node.readiness(), index));
            }
        }
    }
    ordered
}

#[derive(Clone, Default)]
struct Node {
    dependents: Vec<Dependent>,
    unmet_sure_needs: usize,
    unmet_unsure_needs: usize,
}

/// A [`Need`], as the node that is needed sees it.
#[derive(Clone, Copy)]
struct Dependent {
    index: usize,
    is_sure: bool,
}

/// Nodes are placed in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Readiness {
    Ready,
    MaybeBlocked,
    Blocked,
}

impl Node {
    fn add_need(&mut self, is_sure: bool) {
        if is_sure {
            self.unmet_sure_needs += 1;
        } else {
            self.unmet_unsure_needs += 1;
        }
    }

    fn meet_need(&mut self, is_sure: bool) {
        if is_sure {
            self.unmet_sure_needs -= 1;
        } else {
            self.unmet_unsure_needs -= 1;
        }
    }

    fn readiness(&self) -> Readiness {
        if self.unmet_sure_needs > 0 {
            Readiness::Blocked
        } else if self.unmet_unsure_needs > 0 {
            Readiness::MaybeBlocked
        } else {
            Readiness::Ready
        }
    }
}
