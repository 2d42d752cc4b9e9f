//! A profile's time by operator and by scope, with nothing counted twice.

use hashbrown::HashMap;

use super::report::{Kernel, Profile};
use crate::inspect::cost::Cost;
use crate::inspect::structure::{ScopeId, Structure};
use crate::ir::{Model, NodeId};
use crate::loader::LoadedModel;
use crate::run::inputs::Fed;
use crate::shape::Overrides;

#[derive(Clone, Copy, Default)]
pub struct Total {
    pub ms: f64,
    pub kernels: usize,
    pub macs: f64,
}

impl Total {
    fn add(&mut self, other: Self) {
        self.ms += other.ms;
        self.kernels += other.kernels;
        self.macs += other.macs;
    }
}

pub struct Totals<'m> {
    pub model: &'m Model,
    pub profile: Profile,
    pub structure: Structure,
    pub whole: Total,
    /// By kernel.
    pub kernels: Vec<Total>,
    /// The slowest first.
    pub operators: Vec<(String, Total)>,
    /// Each with all that is inside it.
    pub scopes: HashMap<ScopeId, Total>,
}

impl<'m> Totals<'m> {
    /// The MACs are those at the inputs that were `fed`.
    pub fn new(model: &'m LoadedModel, fed: &[Fed], profile: Profile) -> Self {
        let mut sizes = Overrides::new();
        for fed in fed {
            let is_input = model.main_graph().inputs().any(|it| it.name() == fed.name);
            if let Some(shape) = fed.known.shape()
                && is_input
            {
                sizes = sizes.shape(&fed.name, shape.to_vec());
            }
        }
        let shapes = model
            .shapes_under(&sizes)
            .unwrap_or(model.free_shapes().clone());
        let (cost, structure) = (Cost::new(model, &shapes), Structure::of(model));
        let mut uses = vec![0_u32; model.node_id_count()];
        let nodes = profile.kernels.iter().flat_map(|kernel| &kernel.nodes);
        nodes.for_each(|node| uses[node.index()] += 1);
        // The MACs of a call or a Loop are those of many kernels.
        let own = |kernel: &Kernel| {
            let nodes = kernel.nodes.iter().copied();
            let plain = nodes
                .filter(|&it| uses[it.index()] == 1 && model.node(it).subgraphs().next().is_none());
            let macs = cost.macs_of(plain, None).counted.constant().unwrap_or(0);
            Total {
                ms: kernel.ms,
                kernels: 1,
                macs: macs as f64 * kernel.calls as f64,
            }
        };
        let kernels: Vec<_> = profile.kernels.iter().map(own).collect();
        let mut whole = Total::default();
        let mut operators = HashMap::<&str, Total>::new();
        let mut scopes = HashMap::<ScopeId, Total>::new();
        for (kernel, &total) in profile.kernels.iter().zip(&kernels) {
            whole.add(total);
            operators.entry(&kernel.op).or_default().add(total);
            for scope in scopes_around(model, &structure, kernel) {
                scopes.entry(scope).or_default().add(total);
            }
        }
        let mut operators: Vec<_> = operators
            .into_iter()
            .map(|(op, it)| (op.to_owned(), it))
            .collect();
        operators.sort_by(|a, b| b.1.ms.total_cmp(&a.1.ms).then(a.0.cmp(&b.0)));
        Self {
            model,
            profile,
            structure,
            whole,
            kernels,
            operators,
            scopes,
        }
    }

    #[cfg(feature = "cli")]
    pub fn scopes_around(&self, kernel: &Kernel) -> Vec<ScopeId> {
        scopes_around(self.model, &self.structure, kernel)
    }

    /// The first node that a kernel stands for, and how many more there are.
    pub fn nodes_in_brief(&self, kernel: &Kernel) -> String {
        let label = |&node: &NodeId| {
            let node = self.model.node(node);
            node.graph().qualify(node.label())
        };
        match &kernel.nodes[..] {
            [] => "(added by onnxruntime)".into(),
            [only] => label(only),
            [first, rest @ ..] => format!("{} and {} more", label(first), rest.len()),
        }
    }

    /// The kernels' sum is not the latency, so a time is shown as its share of that.
    pub fn share(&self, ms: f64) -> f64 {
        if self.whole.ms > 0.0 {
            ms / self.whole.ms
        } else {
            0.0
        }
    }

    pub fn scaled_ms(&self, ms: f64) -> f64 {
        self.share(ms) * self.profile.timing.median()
    }

    /// The named scopes with time, each before those inside it, and the slowest siblings first.
    pub fn scopes_in_order(&self) -> Vec<(ScopeId, Total)> {
        let scopes = &self.structure.scopes;
        let mut pending: Vec<_> = scopes
            .ids()
            .rev()
            .filter(|&id| scopes[id].parent.is_none())
            .collect();
        let mut ordered = Vec::new();
        while let Some(scope) = pending.pop() {
            let Some(&total) = self.scopes.get(&scope) else {
                continue;
            };
            if scopes[scope].parent.is_some() {
                ordered.push((scope, total));
            }
            let ms = |scope: &ScopeId| self.scopes.get(scope).map_or(0.0, |total| total.ms);
            let mut children = scopes[scope].children.clone();
            children.sort_by(|a, b| ms(a).total_cmp(&ms(b)));
            pending.extend(children);
        }
        ordered
    }

    /// By the path of each innermost scope with its numbers left out, so that repeats add up.
    pub fn by_repeat(&self) -> Vec<(String, Total)> {
        let scopes = &self.structure.scopes;
        let mut all = HashMap::<String, Total>::new();
        for (kernel, &total) in self.profile.kernels.iter().zip(&self.kernels) {
            let path = kernel
                .nodes
                .first()
                .map(|&node| scopes.path(scopes.home(node)).join("/"));
            let name = match path.as_deref() {
                None => "(added by onnxruntime)".into(),
                Some("") => "(no scope)".into(),
                Some(path) => repeat_of(path),
            };
            all.entry(name).or_default().add(total);
        }
        let mut all: Vec<_> = all.into_iter().collect();
        all.sort_by(|a, b| b.1.ms.total_cmp(&a.1.ms).then(a.0.cmp(&b.0)));
        all
    }
}

/// Those of the kernel's first node from the innermost on, and then those of each If or Loop around it.
fn scopes_around(model: &Model, structure: &Structure, kernel: &Kernel) -> Vec<ScopeId> {
    let first = kernel.nodes.first().map(|&node| model.node(node));
    let nodes = std::iter::successors(first, |node| node.graph().owner());
    let scopes = &structure.scopes;
    nodes
        .flat_map(|node| scopes.ancestry(scopes.home(node.id())))
        .collect()
}

/// `layer.*/fc1` for `layer.3/fc1`.
fn repeat_of(path: &str) -> String {
    let part = |part: &str| match part.rsplit_once('.') {
        Some((stem, index)) if index.parse::<u32>().is_ok() => format!("{stem}.*"),
        _ if part.parse::<u32>().is_ok() => "*".into(),
        _ => part.into(),
    };
    crate::base::text::join(path.split('/').map(part), "/")
}
