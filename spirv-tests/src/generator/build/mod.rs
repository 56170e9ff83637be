//! Builds a random program. Each draws its own mix of features, so that rare combinations come up thickly in a few.
//!
//! Shared memory is kept free of races by giving each piece of it one way of being used at a time: see [`Access`].

mod atomic;
mod chunk;
mod control;
mod expression;
mod function;
mod idiom;
mod index;
mod iteration;
mod kernel;
mod nest;
mod pointer;
mod regular;
mod rows;
mod statement;
mod stream;
mod uneven;
mod vector;

use fastrand::Rng;

use super::tree::*;
use crate::case::Argument;
use crate::number::Scalar;

pub use kernel::program;

/// The kind of kernel and launch.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Many statements, with divergent control flow, on a small range.
    Tangled,
    /// Short and mostly uniform, on a large range: the kind that gets the boldest code.
    Regular,
    /// A few work-items, each with long loops.
    FewItems,
    /// Thousands of instructions in one block. Such kernels are slow to compile, and so rare.
    Huge,
}

/// What a kernel mostly computes in.
#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    Mixed,
    Vectors,
    /// Integers of 8 and 16 bits.
    Narrow,
}

/// A variable, or a member of one, that holds a number or a structure.
#[derive(Clone)]
struct Named {
    place: Expr,
    /// Whether a group's work-items all hold the same value in it.
    is_uniform: bool,
    is_writable: bool,
}

/// An integer that lies in `0..=highest`.
#[derive(Clone)]
struct Bounded {
    value: Expr,
    highest: usize,
    is_uniform: bool,
    /// Whether it is an argument, which is over half of `highest` unless that is zero.
    is_argument: bool,
}

/// Memory that the function being built can reach.
#[derive(Clone)]
struct Window {
    pointer: Expr,
    length: usize,
    access: Access,
}

#[derive(Clone)]
enum Access {
    /// No one writes to it.
    Input,
    /// It is the group's. No one writes to it, except in a phase between two barriers, when it has another access.
    Shared,
    /// No other work-item uses it.
    Private,
    /// Each work-item has some slots in it, either side by side or `owners` apart.
    Owned { owner: Expr, owners: usize, is_interleaved: bool },
    /// Only one kind of atomic is used on it.
    Atomic(Combine),
}

/// When a jump out of a construct may be taken.
#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Never,
    /// Only by the whole group, since barriers may follow.
    Together,
    Freely,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Context {
    /// Whether a group's work-items all come here together.
    is_converged: bool,
    depth: usize,
    /// A bound on how often one work-item comes here.
    visits: usize,
    breaks: Exit,
    continues: Exit,
    returns: Exit,
}

impl Context {
    const START: Self = Self {
        is_converged: true,
        depth: 0,
        visits: 1,
        breaks: Exit::Never,
        continues: Exit::Never,
        returns: Exit::Together,
    };

    /// The rest of a function, when it needs no convergence.
    fn unbound(self) -> Self {
        Self { is_converged: false, returns: Exit::Freely, ..self }
    }

    fn inside(self, stays_converged: bool) -> Self {
        Self { depth: self.depth + 1, is_converged: self.is_converged && stays_converged, ..self }
    }

    /// The body of a loop that stands here.
    fn in_loop(self) -> Self {
        Self { breaks: self.exit(), continues: self.exit(), ..self }
    }

    fn without_exits(self) -> Self {
        Self { breaks: Exit::Never, continues: Exit::Never, returns: Exit::Never, ..self }
    }

    fn allows(self, exit: Exit) -> bool {
        exit == Exit::Freely || exit == Exit::Together && self.is_converged
    }

    /// How a construct whose body stands here may be left.
    fn exit(self) -> Exit {
        if self.is_converged { Exit::Together } else { Exit::Freely }
    }
}

/// The function being built, and what it can name.
#[derive(Default)]
struct Scope {
    function: Function,
    named: Vec<Named>,
    bounded: Vec<Bounded>,
    windows: Vec<Window>,
    /// Variables of type `bool`.
    flags: Vec<Expr>,
    /// Pointer variables, each with the values that it may be given.
    pointers: Vec<(Expr, Vec<Expr>)>,
    /// The work-item's number within its group, if the function may ask and there are groups.
    local_id: Option<Expr>,
    /// Its number in the whole range, in the kernel.
    global_id: Option<Expr>,
    /// Values that expressions are to use most of the time.
    favorites: Vec<Expr>,
    /// Those that have their parameters, and are still to be built.
    idioms: Vec<idiom::Idiom>,
}

struct Builder {
    rng: Rng,
    program: Program,
    scope: Scope,
    helpers: Vec<function::Helper>,
    /// The scalar types that this program computes in.
    scalars: Vec<Scalar>,
    /// The numbers of lanes that its values have.
    widths: Vec<usize>,
    /// How often it draws each of [`statement::MAKERS`].
    weights: Vec<usize>,
    has_sub_groups: bool,
    shape: Shape,
    numbers: Numbers,
    /// How many more statements it may have.
    budget: usize,
    labels: usize,
    /// Set while an expression is being built that must be the same throughout a group.
    wants_uniform: bool,
}

impl Builder {
    fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// Draws 32 bits whatever the size of `usize`.
    fn below(&mut self, limit: usize) -> usize {
        self.rng.u32(..limit as u32) as usize
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// One of the things in a list of the scope's that pass `test`.
    fn find<T: Clone>(&mut self, list: fn(&Scope) -> &Vec<T>, test: impl Fn(&T) -> bool) -> Option<T> {
        let count = list(&self.scope).iter().filter(|item| test(item)).count();
        let chosen = self.below(count.max(1));
        list(&self.scope).iter().filter(|item| test(item)).nth(chosen).cloned()
    }

    fn window(&mut self, test: impl Fn(&Window) -> bool) -> Option<Window> {
        self.find(|scope| &scope.windows, test)
    }

    fn uniformly<T>(&mut self, wants_uniform: bool, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.wants_uniform;
        self.wants_uniform |= wants_uniform;
        let built = build(self);
        self.wants_uniform = outer;
        built
    }

    fn scalar(&mut self) -> Scalar {
        let chosen = self.below(self.scalars.len());
        self.scalars[chosen]
    }

    fn number_type(&mut self) -> Type {
        let chosen = self.below(self.widths.len());
        Type::Number(self.scalar(), self.widths[chosen])
    }

    fn is_regular(&self) -> bool {
        self.shape != Shape::Tangled
    }

    fn global_id(&self) -> Expr {
        self.scope.global_id.clone().expect("only the kernel has idioms, and it computes its id first")
    }

    fn group_count(&self) -> usize {
        let launch = &self.program.launch;
        launch.global.iter().zip(&launch.local).map(|(global, &local)| global.div_ceil(local)).product()
    }

    fn work_items(&self) -> usize {
        self.program.launch.global.iter().product()
    }

    fn group_size(&self) -> usize {
        self.program.launch.local.iter().product()
    }

    fn declare(&mut self, ty: Type, initial: Vec<u64>) -> Expr {
        let variables = &mut self.scope.function.variables;
        variables.push(Variable { ty, initial });
        Expr::new(ExprKind::Variable(variables.len() - 1), ty, [])
    }

    /// A new variable, which the start of the function sets to `value`.
    fn define(&mut self, value: Expr) -> Expr {
        let variable = self.declare(value.ty, Vec::new());
        self.scope.function.body.push(Statement::assign(variable.clone(), value));
        variable
    }

    /// Lets later statements use a variable that holds a number, a structure or a private array.
    fn expose(&mut self, place: Expr, is_uniform: bool, is_writable: bool) {
        if let Type::Array(.., length) = place.ty {
            return self.scope.windows.push(Window { pointer: place, length, access: Access::Private });
        }
        if place.ty == Type::Struct {
            for (field, ty) in self.program.fields.clone().into_iter().enumerate() {
                self.expose(Expr::new(ExprKind::Field(field), ty, [place.clone()]), false, is_writable);
            }
        }
        self.scope.named.push(Named { place, is_uniform, is_writable });
    }
}
