//! The parsed rules of one operator.

pub struct Constraints {
    pub lines: Vec<Line>,
    /// How many sizes have a name.
    pub variables: usize,
}

pub struct Line {
    /// The later lines with more indent hold only if this line's guard does.
    pub indent: usize,
    pub is_cpu_limit: bool,
    pub guard: Option<Expression>,
    pub statement: Option<Statement>,
}

pub enum Statement {
    Let(usize, Expression),
    Holds {
        condition: Expression,
        message: Option<&'static str>,
    },
    HasShape {
        /// The inputs' names, each with its slot.
        inputs: Vec<(&'static str, usize)>,
        choices: Vec<Pattern>,
        text: &'static str,
    },
}

pub struct Pattern {
    pub before: Vec<Size>,
    pub rest: Option<Rest>,
    pub after: Vec<Size>,
}

impl Pattern {
    pub fn takes(&self, rank: usize) -> bool {
        let listed = self.before.len() + self.after.len();
        rank == listed || rank > listed && self.rest.is_some()
    }
}

pub enum Size {
    Any,
    Exactly(Expression),
    OrOne(Expression),
}

#[derive(Clone, Copy)]
pub enum Rest {
    Any,
    Named(&'static str, usize),
}

pub struct Expression {
    pub text: &'static str,
    pub kind: ExpressionKind,
}

pub enum ExpressionKind {
    Number(i64),
    Word(&'static str),
    Opset,
    /// `listed_inputs`: the number of inputs, including those whose name is empty.
    ListedInputs,
    /// `skipped_inputs`: the number of inputs whose name is empty.
    SkippedInputs,
    Variable(usize),
    Ask(Query, QueryTarget),
    /// `x[i]`: one size of the input in this slot, from the end if `i` is negative.
    Size(usize, Box<Expression>),
    /// `item(x, i)` of an input's elements, or `x[i]` of an attribute's.
    Item(QueryTarget, Box<Expression>),
    Not(Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
    Among(Box<Expression>, Vec<Expression>),
}

#[derive(Clone)]
pub enum QueryTarget {
    Input(usize),
    Output(usize),
    Attribute {
        name: &'static str,
        default: AttributeDefault,
    },
}

#[derive(Clone)]
pub enum AttributeDefault {
    None,
    Number(i64),
    Word(Box<str>),
}

#[derive(Clone, Copy)]
pub enum Query {
    /// `has(x)`: the node gives this input, output or attribute.
    Has,
    /// `rank(x)`.
    Rank,
    /// `count(x)`: an input's elements, or the items of a sequence or a list.
    Count,
    /// `value(x)`: an input's first element. An attribute's name says this by itself.
    Value,
    /// `least(x)` and `most(x)`, of an input's elements or a list's items.
    Least,
    Most,
    /// `sum(x)`, of an input's elements or a list's items.
    Sum,
    /// `type(x)`, such as `"uint8"`.
    Type,
    /// `stored(x)`: the input is a constant of the file.
    Stored,
    /// `declared(x)`: the file gives its shape, so onnxruntime sees that as it loads.
    Declared,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    /// `/`, which rounds down.
    Divide,
    /// `/^`, which rounds up.
    DivideUp,
    Remainder,
}
