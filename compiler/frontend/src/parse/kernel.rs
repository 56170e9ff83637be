//! The rules for a kernel's signature, and its description for the API.

use super::Parser;
use super::declarator::Parameter;
use super::specifiers::Spelling;
use crate::diagnostics::{Result, fail};
use crate::source::Pos;
use crate::tree::{Function, FunctionAttributes};
use crate::types::{Qualified, Qualifiers, Type};
use crate::{AddressSpace, ArgumentSource, KernelSource};

impl<'a> Parser<'a, '_> {
    pub(super) fn describe_kernel(
        &self,
        kernel: &Function,
        parameters: &[Parameter<'a>],
        pos: Pos,
    ) -> Result<KernelSource> {
        if kernel.signature.result != Type::Void {
            fail!(pos, "a kernel must return void");
        } else if kernel.previous_overload.is_some() {
            fail!(pos, "a kernel cannot be an overload");
        }
        let args = parameters.iter().map(|parameter| self.describe_argument(parameter)).collect::<Result<_>>()?;
        Ok(KernelSource { name: kernel.name.into(), attributes: describe_attributes(kernel.attributes.get()), args })
    }

    fn describe_argument(&self, parameter: &Parameter<'a>) -> Result<ArgumentSource> {
        let (Qualified { ty, qualifiers: own }, pos) = (parameter.variable.ty.get(), parameter.variable.pos);
        let (qualifiers, access) = match ty {
            Type::Pointer(pointee) => match pointee.qualifiers.space() {
                AddressSpace::Private | AddressSpace::Generic => {
                    fail!(pos, "a kernel's pointer parameter must point to the global, constant or local address space")
                }
                _ => (Qualifiers { is_restrict: own.is_restrict, ..pointee.qualifiers }, None),
            },
            Type::Image(_, access) | Type::Pipe(_, access) => {
                (Qualifiers::in_space(AddressSpace::Global), Some(access))
            }
            _ if matches!(ty, Type::BOOL | Type::Event | Type::ReserveId | Type::DeviceEvent)
                || self.check.is_range_type(ty) =>
            {
                fail!(pos, "a kernel's parameter cannot have type '{ty}'")
            }
            _ => (Qualifiers::default(), None),
        };
        let base = match parameter.spelling {
            Spelling::Typedef(name) => self.text(name).to_owned(),
            Spelling::Enum(tag) => format!("enum {}", self.text(tag)),
            Spelling::Canonical if let Type::Pipe(packet, _) = ty => packet.to_string(),
            Spelling::Canonical => parameter.base.to_string(),
        };
        Ok(ArgumentSource {
            name: parameter.variable.name.into(),
            type_name: base + &"*".repeat(parameter.indirections),
            address_space: qualifiers.space(),
            access,
            is_const: qualifiers.is_read_only(),
            is_restrict: qualifiers.is_restrict,
            is_volatile: qualifiers.is_volatile,
            is_pipe: matches!(ty, Type::Pipe(..)),
        })
    }
}

fn describe_attributes(attributes: FunctionAttributes) -> String {
    let described = [
        attributes.vector_hint.map(|ty| format!("vec_type_hint({ty})")),
        attributes.size_hint.map(|[x, y, z]| format!("work_group_size_hint({x},{y},{z})")),
        attributes.required_size.map(|[x, y, z]| format!("reqd_work_group_size({x},{y},{z})")),
        attributes.sub_group_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
    ];
    described.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
