//! What is tested: a real back end, or a made-up target whose legal form is interpreted.

use weft_ir::{Code, CodegenError, Description, Func, Function, Module, Target, Value};

pub struct Subject {
    back_end: Box<dyn Target>,
    description: Description,
    /// Whether it refuses all that it may, so that every expansion runs.
    is_minimal: bool,
    pub is_interpreted: bool,
}

impl Subject {
    pub fn real(back_end: impl Target + 'static) -> Self {
        let description = back_end.description();
        Self { back_end: Box::new(back_end), description, is_minimal: false, is_interpreted: false }
    }

    pub fn minimal(self) -> Self {
        Self { description: Description { has_fma: false, ..self.description }, is_minimal: true, ..self }
    }

    /// A target that takes the same instructions, on registers of this many lanes.
    pub fn interpreted(self, lanes: u16) -> Self {
        Self { description: Description { lanes, ..self.description }, is_interpreted: true, ..self }
    }

    /// Whether the back end can compile this legal form, though the CPU may be unable to run it.
    pub fn can_compile(&self) -> bool {
        self.lanes() == self.back_end.lanes()
    }
}

impl Target for Subject {
    fn description(&self) -> Description {
        self.description
    }

    fn supports(&self, function: &Function, inst: Value) -> bool {
        if self.is_minimal {
            weft_legalize::is_required(function, inst)
        } else {
            self.back_end.supports(function, inst)
        }
    }

    fn compile(&self, module: &Module, entry: Func) -> Result<Code, CodegenError> {
        self.back_end.compile(module, entry)
    }
}
