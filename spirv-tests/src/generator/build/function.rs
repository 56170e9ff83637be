//! Builds a function's variables and body, and the helper functions that statements call.

use std::mem;

use super::*;
use crate::number::Scalar::*;

/// What a helper needs of an argument.
#[derive(Clone, Copy)]
enum Need {
    Value {
        ty: Type,
        is_uniform: bool,
    },
    /// So many elements, used as this is the kind of access for.
    Memory {
        ty: Type,
        length: usize,
        access: mem::Discriminant<Access>,
    },
}

#[derive(Clone)]
pub(super) struct Helper {
    function: usize,
    needs: Vec<Need>,
    /// Whether a group must call it together.
    is_converged: bool,
    /// Whether it asks for ids.
    is_located: bool,
}

impl Builder {
    /// Declares a function's variables and builds its statements.
    pub(super) fn body(&mut self, context: Context) {
        for index in 0..if self.is_regular() { 1 + self.below(2) } else { 2 + self.below(4) } {
            let ty = if index == 0 { UInt.into() } else { self.number_type() };
            let is_uniform = index > 0 && self.chance(25);
            let value = self.uniformly(is_uniform, |builder| builder.value(ty, 1));
            let variable = self.define(value);
            self.expose(variable, is_uniform, true);
        }
        for _ in 0..self.pick(&[0, 0, 1, 2]) {
            let value = self.condition(1).cast(Type::Bool);
            let flag = self.define(value);
            self.scope.flags.push(flag);
        }
        let is_plain = self.is_regular() && self.chance(70);
        for _ in 0..if is_plain { 0 } else { self.pick(&[0, 0, 1, 1, 2]) } {
            let (scalar, length) = (self.scalar(), self.pick(&[1, 2, 3, 4, 4, 7, 8, 16, 33]));
            let initial = (0..=self.below(length.min(5))).map(|_| self.bits(scalar)).collect();
            let array = self.declare(Type::Array(Space::Private, scalar, length), initial);
            self.expose(array, false, true);
        }
        for _ in 0..if is_plain { 0 } else { self.pick(&[0, 0, 0, 1, 2]) } {
            let structure = self.declare(Type::Struct, vec![0]);
            self.expose(structure, false, true);
        }
        for _ in 0..self.pick(&[0, 0, 1, 2]) {
            self.derive_window();
        }
        let length = self.pick(&[2, 4, 8, 12]) >> context.depth.min(1);
        let converged = if context.is_converged { self.below(length + 1) } else { 0 };
        let mut statements = self.statements(context, converged);
        while let Some(idiom) = self.scope.idioms.pop() {
            statements.extend(idiom(self, context));
        }
        statements.extend(self.statements(context.unbound(), length - converged));
        self.scope.function.body.extend(statements);
    }

    /// Adds another way to reach memory: a variable's address, a view as bytes, or a pointer that has several targets.
    fn derive_window(&mut self) {
        let is_stable = |window: &Window| matches!(window.access, Access::Input | Access::Private);
        let is_scalar =
            |named: &Named| named.is_writable && !named.is_uniform && named.place.ty == named.place.ty.scalar().into();
        let Some(first) = self.window(is_stable) else { return };
        let (space, scalar) = (first.pointer.ty.space(), first.pointer.ty.scalar());
        let window = match (self.below(4), self.find(|scope| &scope.named, is_scalar)) {
            (0, Some(Named { place, .. })) => {
                let pointer = Expr::new(ExprKind::Address, Type::Pointer(Space::Private, place.ty.scalar()), [place]);
                Window { pointer, length: 1, access: Access::Private }
            }
            (1, _) if !scalar.is_real() => Window {
                pointer: first.pointer.cast(Type::Pointer(space, UChar)),
                length: first.length * scalar.size(),
                ..first
            },
            _ => {
                let is_alike = |window: &Window| {
                    let ty = window.pointer.ty;
                    let can_mix = (ty.space() == Space::Constant) == (space == Space::Constant);
                    ty.scalar() == scalar
                        && can_mix
                        && mem::discriminant(&window.access) == mem::discriminant(&first.access)
                };
                let others: Vec<_> = (0..2).filter_map(|_| self.window(is_alike)).chain([first.clone()]).collect();
                let shortest = others.iter().map(|window| window.length).min().unwrap_or(1);
                let length = shortest - self.below(shortest.div_ceil(2));
                let is_mixed = others.iter().any(|window| window.pointer.ty.space() != space);
                let ty = Type::Pointer(if is_mixed { Space::Generic } else { space }, scalar);
                let target = |window: Window| window.pointer.offset(self.index(window.length - length + 1, 1)).cast(ty);
                let targets: Vec<_> = others.into_iter().map(target).collect();
                let pointer = self.define(targets[0].clone());
                self.scope.pointers.push((pointer.clone(), targets));
                Window { pointer, length, ..first }
            }
        };
        self.scope.windows.push(window);
    }

    /// Ends the function with statements that mix all that it computed into one `uint`, which is returned.
    pub(super) fn digest(&mut self) -> Expr {
        let digest = self.define(Expr::number(UInt, 0));
        let named = self.scope.named.iter().filter(|named| named.place.ty.is_number());
        let lanes = named.flat_map(|named| (0..named.place.ty.lanes()).map(|lane| named.place.clone().lane(lane)));
        let flags = self.scope.flags.iter().map(|flag| flag.clone().cast(Int));
        let mut statements: Vec<_> = lanes.chain(flags).map(|value| mix(&digest, value)).collect();
        for Window { pointer, length, .. } in self.scope.windows.clone() {
            if matches!(pointer.ty, Type::Array(Space::Private, ..)) {
                let counter = self.declare(Int.into(), Vec::new());
                let body = vec![mix(&digest, pointer.element(counter.clone()))];
                statements.push(Statement::count(
                    counter,
                    [0, length as u64, 1].map(|bound| Expr::number(Int, bound)),
                    body,
                ));
            }
        }
        self.scope.function.body.extend(statements);
        digest
    }

    pub(super) fn call(&mut self, context: Context) -> Option<Block> {
        let is_located = !self.scope.bounded.is_empty();
        let fits =
            |helper: &&Helper| (context.is_converged || !helper.is_converged) && (is_located || !helper.is_located);
        let known: Vec<_> = self.helpers.iter().filter(fits).cloned().collect();
        let helper = if !known.is_empty() && self.chance(50) { self.pick(&known) } else { self.helper(context)? };
        let operands = helper.needs.iter().map(|&need| self.argument(need)).collect::<Option<_>>()?;
        let call = Statement { operands, ..Statement::new(StatementKind::Call(helper.function), []) };
        Some(match self.program.functions[helper.function].result {
            Some(ty) => self.keep_result(call, ty),
            None => vec![call],
        })
    }

    fn argument(&mut self, need: Need) -> Option<Expr> {
        match need {
            Need::Value { ty: Type::Struct, .. } => self.structure(),
            Need::Value { ty, is_uniform } => Some(self.uniformly(is_uniform, |builder| builder.value(ty, 2))),
            Need::Memory { ty, length, access } => {
                let window = self.window(|window| {
                    let (has, is_long_enough) = (window.pointer.ty, window.length >= length);
                    let converts =
                        has.space() == ty.space() || ty.space() == Space::Generic && has.space() != Space::Constant;
                    has.scalar() == ty.scalar()
                        && converts
                        && is_long_enough
                        && mem::discriminant(&window.access) == access
                });
                Some(window?.pointer.cast(ty))
            }
        }
    }

    fn helper(&mut self, context: Context) -> Option<Helper> {
        if context.depth > 3 {
            return None;
        }
        let is_converged = context.is_converged && self.scope.local_id.is_some() && self.chance(50);
        let is_located = is_converged || !self.scope.bounded.is_empty() && self.chance(20);
        let is_passable = |window: &Window| match window.access {
            Access::Shared => is_converged,
            Access::Owned { .. } => false,
            _ => true,
        };
        let mut windows: Vec<_> = (0..self.below(4)).filter_map(|_| self.window(is_passable)).collect();
        windows.dedup_by(|one, other| one.pointer == other.pointer && matches!(one.access, Access::Shared));
        let has_structure = self.structure().is_some();

        let caller = mem::take(&mut self.scope);
        let mut needs = Vec::new();
        for Window { pointer, length, access } in windows {
            let can_be_generic = pointer.ty.space() != Space::Constant && !matches!(access, Access::Atomic(_));
            let space = if can_be_generic && self.chance(40) { Space::Generic } else { pointer.ty.space() };
            let ty = Type::Pointer(space, pointer.ty.scalar());
            needs.push(Need::Memory { ty, length, access: mem::discriminant(&access) });
            let pointer = self.declare(ty, Vec::new());
            self.scope.windows.push(Window { pointer, length, access });
        }
        for _ in 0..1 + self.below(3) {
            let ty = if has_structure && self.chance(40) { Type::Struct } else { self.number_type() };
            let is_uniform = ty.is_number() && self.chance(25);
            needs.push(Need::Value { ty, is_uniform });
            let parameter = self.declare(ty, Vec::new());
            self.expose(parameter, is_uniform, true);
        }
        let result = if self.structure().is_some() && self.chance(50) { Type::Struct } else { self.number_type() };
        self.scope.function.result = Some(result).filter(|_| self.chance(85));
        self.scope.function.parameter_count = needs.len();
        self.scope.function.is_noinline = self.chance(50);
        if is_located {
            self.ids();
        }
        let start = Context { depth: context.depth + 1, visits: context.visits * 2, ..Context::START };
        self.body(if is_converged { start } else { start.unbound() });
        let last = match self.scope.function.result {
            Some(Type::Number(scalar, 1)) => Statement::new(StatementKind::Return, [self.digest().cast(scalar)]),
            _ => self.return_statement(),
        };
        self.scope.function.body.push(last);
        self.program.functions.push(mem::replace(&mut self.scope, caller).function);
        let helper = Helper { function: self.program.functions.len() - 1, needs, is_converged, is_located };
        self.helpers.push(helper.clone());
        Some(helper)
    }

    pub(super) fn return_statement(&mut self) -> Statement {
        let result = self.scope.function.result;
        let value = result.and_then(|ty| if ty == Type::Struct { self.structure() } else { Some(self.value(ty, 2)) });
        Statement { operands: Vec::from_iter(value), ..Statement::new(StatementKind::Return, []) }
    }

    pub(super) fn structure(&mut self) -> Option<Expr> {
        self.find(|scope| &scope.named, |named| named.place.ty == Type::Struct).map(|named| named.place)
    }
}

/// A statement after which the `uint` in `digest` depends on all of a scalar's bits, a NaN's aside.
pub(super) fn mix(digest: &Expr, value: Expr) -> Statement {
    let scalar = value.ty.scalar();
    let bits = if scalar.is_real() {
        let number = value.clone().op(Op::Eq, value.clone()).choose(value, Expr::number(scalar, 3));
        Expr::new(ExprKind::Reinterpret, scalar.integer(false), [number])
    } else {
        value
    };
    let folded = if scalar.size() == 8 { bits.clone().op(Op::Xor, bits.by(Op::Shr, 29)) } else { bits };
    Statement::assign(digest.clone(), digest.clone().by(Op::Mul, 31).op(Op::Add, folded.cast(UInt)))
}
