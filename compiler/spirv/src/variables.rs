//! The variables that the host can read and write by name.

use crate::grammar::string;
use crate::{Id, Kind, Module};
use spirv::{Decoration, LinkageType, Op, StorageClass};

/// DPC++ still uses the numbers that a draft of the extension gave to its capability and its decoration.
pub(crate) const DRAFT_CAPABILITY: u32 = 6146;
const DRAFT_DECORATION: u32 = 6147;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostVariable {
    pub id: Id,
    pub size: u64,
    /// From its `HostAccessINTEL` decoration, which takes precedence over any variable's export.
    pub host_name: Option<String>,
    pub export_name: Option<String>,
}

impl Module {
    /// In the order of their ids.
    pub fn host_variables(&self) -> Vec<HostVariable> {
        let mut variables: Vec<_> = self.decorated().filter_map(|id| self.host_variable(id)).collect();
        variables.sort_unstable_by_key(|variable| variable.id);
        variables
    }

    pub(crate) fn host_variable(&self, id: Id) -> Option<HostVariable> {
        let variable = self.definition(id).ok().filter(|inst| inst.op == Op::Variable && self.is_declaration(id))?;
        let Kind::Pointer { class: StorageClass::CrossWorkgroup, pointee } = self.ty(variable.ty).ok()?.kind else {
            return None;
        };
        let kinds = [Decoration::HostAccessINTEL as u32, DRAFT_DECORATION];
        // The access that it allows goes unchecked, since SYCL's runtime initializes a variable whatever that says.
        let operands = kinds.into_iter().find_map(|kind| self.numbered_decorations(id, kind).next()?.get(1..));
        let host_name = operands.map(|name| string(name).0);
        let export_name = self.linkage(id).filter(|linkage| linkage.kind == LinkageType::Export).map(|own| own.name);
        (host_name.is_some() || export_name.is_some()).then_some(HostVariable {
            id,
            size: self.ty(pointee).ok()?.size,
            host_name,
            export_name,
        })
    }
}
