//! Appending instructions on single registers. Only what the target takes reaches a block.

use crate::term::{Term, Terms};
use crate::{expand, is_required};
use std::cell::{Cell, Ref, RefCell, RefMut};
use weft_ir::{
    Block, Description, Edge, Function, Hint, Location, Op, Scalar, Target, Terminator, Type, Value, Values, fold,
};

/// The function is in a cell so that [`Term`]s can be combined as ordinary expressions.
pub struct Emitter<'t> {
    func: RefCell<Function>,
    target: &'t dyn Target,
    /// The 32-bit lanes in a register.
    pub lanes: u16,
    pub shuffles_by_halves: bool,
    pub has_narrow_lanes: bool,
    pub block: Cell<Block>,
    pub location: Cell<Location>,
}

fn values(terms: &[Term]) -> Values {
    terms.iter().map(|term| term.value).collect()
}

impl<'t> Emitter<'t> {
    pub fn new(func: Function, target: &'t dyn Target) -> Self {
        let (block, location) = (Cell::new(Function::ENTRY), Cell::default());
        let Description { lanes, shuffles_by_halves, has_narrow_lanes, .. } = target.description();
        Self { func: RefCell::new(func), target, lanes, shuffles_by_halves, has_narrow_lanes, block, location }
    }

    pub fn finish(self) -> Function {
        self.func.into_inner()
    }

    pub fn func(&self) -> Ref<'_, Function> {
        self.func.borrow()
    }

    pub fn func_mut(&self) -> RefMut<'_, Function> {
        self.func.borrow_mut()
    }

    pub fn term(&self, value: Value) -> Term<'_> {
        Term { emitter: self, value }
    }

    pub fn constant(&self, ty: Type, bits: u64) -> Term<'_> {
        self.term(self.func_mut().constant(ty, bits))
    }

    pub fn lane_constant(&self, ty: Type, lanes: &[u64]) -> Term<'_> {
        self.term(self.func_mut().lane_constant(ty, |lane| lanes[lane as usize]))
    }

    pub fn inst(&self, op: Op, ty: Type, args: &[Term]) -> Term<'_> {
        let folded = fold(&mut self.func_mut(), op, ty, &values(args));
        folded.map_or_else(|| self.place(self.draft(op, ty, args)), |value| self.term(value))
    }

    /// An instruction that is in no block yet.
    pub fn draft(&self, op: Op, ty: Type, args: &[Term]) -> Term<'_> {
        self.term(self.func_mut().add_value(op, ty, &values(args), self.location.get()))
    }

    /// Appends a draft, or instructions that do its work.
    pub fn place<'e>(&'e self, draft: Term<'e>) -> Term<'e> {
        expand::simplify(draft)
            .unwrap_or_else(|| if self.takes(draft) { self.append(draft) } else { expand::expand(draft) })
    }

    pub fn takes(&self, draft: Term) -> bool {
        let func = self.func();
        is_required(&func, draft.value) || self.target.supports(&func, draft.value)
    }

    /// Appends a draft as it is.
    pub fn append<'e>(&self, draft: Term<'e>) -> Term<'e> {
        self.func_mut()[self.block.get()].insts.push(draft.value);
        draft
    }

    pub fn terminate(&self, terminator: Terminator) {
        self.func_mut()[self.block.get()].terminator = terminator;
    }

    fn jump(&self, to: Block, args: &[Term]) {
        self.terminate(Terminator::Jump(Edge::new(to, &values(args))));
    }

    /// A block with parameters of the types of `like`. It is cold if the current one is.
    fn add_block(&self, like: &[Term]) -> (Block, Terms<'_>) {
        let mut func = self.func_mut();
        let block = func.add_block();
        if func[self.block.get()].hint == Hint::Cold {
            func[block].hint = Hint::Cold;
        }
        let param = |term: &Term| {
            let ty = func.ty(term.value);
            self.term(func.add_param(block, ty))
        };
        (block, like.iter().map(param).collect())
    }

    /// Merges the results of two arms, unless they are void. The hint applies to the second.
    pub fn if_else<'e>(
        &'e self,
        condition: Term<'e>,
        hint: Hint,
        then: impl FnOnce() -> Term<'e>,
        otherwise: impl FnOnce() -> Term<'e>,
    ) -> Term<'e> {
        let listed = |result: Term<'e>| Terms::from_iter((result.ty() != Type::VOID).then_some(result));
        let results = self.if_else_each(condition, hint, || listed(then()), || listed(otherwise()));
        results.first().copied().unwrap_or_else(|| self.nothing())
    }

    /// The same for any number of results.
    pub fn if_else_each<'e>(
        &'e self,
        condition: Term<'e>,
        hint: Hint,
        then: impl FnOnce() -> Terms<'e>,
        otherwise: impl FnOnce() -> Terms<'e>,
    ) -> Terms<'e> {
        let [yes, no, merge] = [(); 3].map(|()| self.add_block(&[]).0);
        if hint != Hint::None {
            self.func_mut()[no].hint = hint;
        }
        self.terminate(Terminator::Branch(condition.value, [yes.into(), no.into()]));
        self.block.set(yes);
        let results = then();
        self.jump(merge, &results);
        self.block.set(no);
        self.jump(merge, &otherwise());
        self.block.set(merge);
        let param = |result: Term| {
            let ty = result.ty();
            self.term(self.func_mut().add_param(merge, ty))
        };
        results.into_iter().map(param).collect()
    }

    /// A loop that runs at least once. `body` maps the state to whether to go on and the next state; the last state
    /// is returned.
    pub fn do_while<'e>(&'e self, state: Term<'e>, body: impl FnOnce(Term<'e>) -> (Term<'e>, Term<'e>)) -> Term<'e> {
        let (header, params) = self.add_block(&[state]);
        let exit = self.add_block(&[]).0;
        self.jump(header, &[state]);
        self.block.set(header);
        let (again, next) = body(params[0]);
        self.terminate(Terminator::Branch(again.value, [Edge::new(header, &[next.value]), exit.into()]));
        self.block.set(exit);
        next
    }

    /// The integer of which a register holds this many.
    pub fn lane_type(&self, lanes: u16) -> Scalar {
        Type::int(32 * u32::from(self.lanes) / u32::from(lanes)).expect("the lanes fill a register").scalar
    }

    /// What an instruction without a result expands to.
    pub fn nothing(&self) -> Term<'_> {
        self.constant(Type::VOID, 0)
    }

    /// A value made of scalars, each computed right before it is inserted.
    pub fn assemble<'e>(&'e self, ty: Type, mut lane: impl FnMut(u16) -> Term<'e>) -> Term<'e> {
        let first = lane(0).splat(ty.lanes);
        (1..ty.lanes).fold(first, |vector, index| self.inst(Op::Insert(index), ty, &[vector, lane(index)]))
    }
}
