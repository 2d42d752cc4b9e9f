//! Follows each edge along the strokes of its net.

use hashbrown::HashMap;

use super::layout::NetId;
use super::{Cell, Drawing, Edge};

type Joint = (NetId, Cell);

pub struct Routes {
    /// From each joint towards the one end of its net, where all its edges meet.
    towards_root: HashMap<Joint, Cell>,
    /// By net and box, where an edge's other end is.
    leaves: HashMap<(NetId, usize), Cell>,
}

impl Edge {
    fn leaf(&self) -> usize {
        if self.fans_in { self.from } else { self.to }
    }
}

impl Routes {
    pub fn of(drawing: &Drawing) -> Self {
        let gathering: HashMap<_, _> = drawing
            .edges
            .iter()
            .map(|edge| (edge.net, edge.fans_in))
            .collect();
        let mut towards_root = HashMap::new();
        for stroke in &drawing.strokes {
            let [outer, inner] = if gathering[&stroke.net] {
                [stroke.from, stroke.to]
            } else {
                [stroke.to, stroke.from]
            };
            towards_root.insert((stroke.net, outer), inner);
        }
        let mut leaves = HashMap::new();
        for edge in &drawing.edges {
            let rect = drawing.boxes[edge.leaf()].rect;
            let y = if edge.fans_in {
                rect.bottom() - 1
            } else {
                rect.y
            };
            let end = (rect.x..rect.right())
                .map(|x| Cell { x, y })
                .find(|&cell| towards_root.contains_key(&(edge.net, cell)));
            leaves.extend(end.map(|end| ((edge.net, edge.leaf()), end)));
        }
        Self {
            towards_root,
            leaves,
        }
    }

    /// The ends and the corners, from the source to the target.
    pub fn points(&mut self, edge: &Edge) -> Vec<Cell> {
        let leaf = self.leaves.get(&(edge.net, edge.leaf())).copied();
        let mut points: Vec<_> =
            std::iter::successors(leaf, |&cell| self.next_corner(edge.net, cell)).collect();
        if !edge.fans_in {
            points.reverse();
        }
        points
    }

    /// The joints on the way are led straight there, so that a trunk is walked once for all its edges.
    fn next_corner(&mut self, net: NetId, start: Cell) -> Option<Cell> {
        let mut corner = *self.towards_root.get(&(net, start))?;
        let mut passed = vec![start];
        while let Some(&further) = self.towards_root.get(&(net, corner))
            && (further.x == start.x && corner.x == start.x
                || further.y == start.y && corner.y == start.y)
        {
            passed.push(std::mem::replace(&mut corner, further));
        }
        self.towards_root
            .extend(passed.into_iter().map(|cell| ((net, cell), corner)));
        Some(corner)
    }
}
