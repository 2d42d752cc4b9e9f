//! Holds a node's inputs to the shapes that its operator takes, where no result depends on them.

mod pattern;
mod table;

use hashbrown::HashMap;

use self::pattern::{Axes, Pattern, Term};
use crate::base::text::alternatives;
use crate::shape::call::Call;
use crate::shape::dim::Dim;
use crate::shape::explain::Operand;

/// One way to call an operator, with a pattern for each of its first inputs.
pub struct Form {
    applies: fn(&Call<'_>) -> bool,
    inputs: Vec<Pattern>,
}

/// By domain and operator.
pub fn all() -> HashMap<(&'static str, &'static str), Vec<Form>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    for row in table::ROWS {
        for name in row.operators.split(' ') {
            all.entry((row.domain, name)).or_default().push(Form {
                applies: row.applies,
                inputs: row.inputs.iter().copied().map(Pattern::parse).collect(),
            });
        }
    }
    all
}

/// If no form fits, it reports the one that fits the most inputs.
pub fn check(c: &Call<'_>, forms: &[Form]) -> Option<()> {
    let mut nearest: Option<Misfit> = None;
    for form in forms.iter().filter(|form| (form.applies)(c)) {
        let Err(misfit) = Matcher::new(c).fit(form) else {
            return Some(());
        };
        if nearest
            .as_ref()
            .is_none_or(|best| best.nearness() < misfit.nearness())
        {
            nearest = Some(misfit);
        }
    }
    match nearest {
        Some(misfit) => c.fail(misfit.message, &misfit.operands),
        None => Some(()),
    }
}

struct Misfit {
    slot: usize,
    has_right_rank: bool,
    message: String,
    operands: Vec<Operand>,
}

impl Misfit {
    fn nearness(&self) -> (usize, bool) {
        (self.slot, self.has_right_rank)
    }

    fn of_axes(slot: usize, wanted: String, given: usize) -> Self {
        Self {
            slot,
            has_right_rank: false,
            message: format!("needs {wanted} but gets {given}"),
            operands: vec![Operand::whole(slot)],
        }
    }
}

/// A run of axes that has a name.
struct Run {
    name: &'static str,
    slot: usize,
    len: usize,
}

/// A size that has a name, or a place in a named run.
struct Binding {
    name: &'static str,
    place: usize,
    operand: Operand,
}

struct Matcher<'c, 'a> {
    c: &'c Call<'a>,
    runs: Vec<Run>,
    sizes: Vec<Binding>,
}

impl<'c, 'a> Matcher<'c, 'a> {
    fn new(c: &'c Call<'a>) -> Self {
        Self {
            c,
            runs: Vec::new(),
            sizes: Vec::new(),
        }
    }

    fn fit(&mut self, form: &Form) -> Result<(), Misfit> {
        for (slot, pattern) in form.inputs.iter().enumerate() {
            if let Some(shape) = self.c.shape(slot).filter(|_| self.c.has(slot)) {
                let choices = &pattern.choices;
                let axes = choices.iter().find(|axes| axes.takes(shape.len()));
                let wanted = || Misfit::of_axes(slot, ranks(choices), shape.len());
                self.input(slot, axes.ok_or_else(wanted)?, shape)?;
            }
        }
        Ok(())
    }

    fn input(&mut self, slot: usize, axes: &Axes, shape: &[Dim]) -> Result<(), Misfit> {
        let operand = |axis: usize| Operand::axis(slot, axis, shape[axis]);
        let rest = axes.leading.len()..shape.len();
        if let Some(name) = axes.rest.and_then(|rest| rest.name) {
            self.run(Run {
                name,
                slot,
                len: rest.len(),
            })?;
            if axes.rest.is_some_and(|rest| rest.shares_sizes) {
                for (place, axis) in rest.enumerate() {
                    self.bind(name, place, operand(axis))?;
                }
            }
        }
        // A multiple may come before the size that it is of.
        let terms = || axes.leading.iter().copied().enumerate();
        for (axis, term) in terms() {
            if let Term::Named(name) = term {
                self.bind(name, 0, operand(axis))?;
            }
        }
        terms().try_for_each(|(axis, term)| self.derived(term, operand(axis)))
    }

    fn run(&mut self, run: Run) -> Result<(), Misfit> {
        let Some(first) = self.runs.iter().find(|other| other.name == run.name) else {
            self.runs.push(run);
            return Ok(());
        };
        if first.len == run.len {
            return Ok(());
        }
        let given = self.c.rank(run.slot).unwrap_or_default();
        let mut misfit = Misfit::of_axes(run.slot, axes(given - run.len + first.len), given);
        misfit.operands.insert(0, Operand::whole(first.slot));
        Err(misfit)
    }

    fn bound(&self, name: &str, place: usize) -> Option<Operand> {
        let is_it = |binding: &&Binding| binding.name == name && binding.place == place;
        self.sizes.iter().find(is_it).map(|binding| binding.operand)
    }

    fn bind(&mut self, name: &'static str, place: usize, operand: Operand) -> Result<(), Misfit> {
        match self.bound(name, place) {
            Some(first) => self.same(name, first, operand),
            None => {
                self.sizes.extend(operand.size.known().map(|_| Binding {
                    name,
                    place,
                    operand,
                }));
                Ok(())
            }
        }
    }

    fn derived(&self, term: Term, given: Operand) -> Result<(), Misfit> {
        match term {
            Term::Any | Term::Named(_) => Ok(()),
            Term::Fixed(size) => self.expect(size.into(), given, &[given], || {
                format!("a size must be {size}, not {}", self.c.d.text(given.size))
            }),
            Term::Multiple(factor, name) => self.bound(name, 0).map_or(Ok(()), |unit| {
                let wanted = self.c.d.mul(unit.size, factor);
                self.expect(wanted, given, &[unit, given], || {
                    let [wanted, given] = [wanted, given.size].map(|size| self.c.d.text(size));
                    format!("a size must be {factor} times the {name} size, {wanted}, not {given}")
                })
            }),
            Term::NamedOrOne(name) => {
                let first = self
                    .bound(name, 0)
                    .filter(|_| self.differs(Dim::ONE, given));
                first.map_or(Ok(()), |first| self.same(name, first, given))
            }
        }
    }

    fn same(&self, name: &str, first: Operand, given: Operand) -> Result<(), Misfit> {
        self.expect(first.size, given, &[first, given], || {
            let [first, given] = [first, given].map(|operand| self.c.d.text(operand.size));
            format!("the {name} sizes differ, {first} against {given}")
        })
    }

    fn differs(&self, wanted: Dim, given: Operand) -> bool {
        self.c.d.equal(wanted, given.size) == Some(false)
    }

    fn expect(
        &self,
        wanted: Dim,
        given: Operand,
        operands: &[Operand],
        message: impl FnOnce() -> String,
    ) -> Result<(), Misfit> {
        match self.differs(wanted, given) {
            false => Ok(()),
            true => Err(Misfit {
                slot: given.slot,
                has_right_rank: true,
                message: message(),
                operands: operands.to_vec(),
            }),
        }
    }
}

fn axes(count: usize) -> String {
    format!("{count} {}", if count == 1 { "axis" } else { "axes" })
}

/// `2 axes or 3 axes`, `at least 1 axis`.
fn ranks(choices: &[Axes]) -> String {
    let rank = |choice: &Axes| match choice.rest {
        Some(_) => format!("at least {}", axes(choice.leading.len())),
        None => axes(choice.leading.len()),
    };
    alternatives(choices.iter().map(rank))
}
