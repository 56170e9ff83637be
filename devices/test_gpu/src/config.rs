//! The devices' capabilities and faults.
//!
//! In [`crate::DEVICES`], `;` separates drivers and a space their devices. A device is `full` or `lean`, and then any
//! of the fields below as `,name=number`. A driver has the `api` and the `extensions` of its first device.

use weft_level_zero::ze;

#[derive(Clone)]
pub struct Config {
    pub name: String,
    /// The minor version of the API.
    pub api: u32,
    /// Whether the driver has the extensions that Weft knows.
    pub extensions: bool,
    /// Whether it has Intel's vendor id, and like Intel's driver neither lists `ZE_extension_subgroups` nor makes 1D
    /// buffer images.
    pub intel: bool,
    /// The minor version of SPIR-V.
    pub spirv: u32,
    /// Whether it has `half`, `double`, 64-bit atomics, images, and host memory that it can share while it runs.
    pub rich: bool,
    /// Whether it claims to reach any of the host's memory.
    pub system: bool,
    /// The flags of atomics on each type of float.
    pub float_atomics: u32,
    /// In MiB. One allocation takes a quarter at most.
    pub memory: u32,
    /// The longest pattern of a fill.
    pub fill: u32,
    /// The valid bits of timestamps.
    pub bits: u32,
    /// The launch, counted from 1, that loses the device.
    pub lose: u32,
    /// Whether waits then only ever time out.
    pub mute: bool,
    /// The launch, counted from 1, that cannot be appended for lack of memory.
    pub refuse: u32,
}

impl Config {
    fn parse(text: &str) -> Self {
        let mut words = text.split(',');
        let name = words.next().unwrap_or_default().to_owned();
        let full = Self {
            name,
            api: 3,
            extensions: true,
            intel: false,
            spirv: 5,
            rich: true,
            system: false,
            float_atomics: 0b111
                * (ze::DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_LOAD_STORE | ze::DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_LOAD_STORE),
            memory: 512,
            fill: 16,
            bits: 64,
            lose: 0,
            mute: false,
            refuse: 0,
        };
        let mut config = match full.name.as_str() {
            "full" => full,
            "lean" => Self { extensions: false, spirv: 2, rich: false, fill: 1, bits: 32, ..full },
            other => panic!("{other:?} is neither `full` nor `lean`"),
        };
        for word in words {
            let (name, number) = word.split_once('=').expect("a field has a value");
            let number = number.parse().expect("a value is a number");
            match name {
                "api" => config.api = number,
                "extensions" => config.extensions = number != 0,
                "intel" => config.intel = number != 0,
                "spirv" => config.spirv = number,
                "rich" => config.rich = number != 0,
                "system" => config.system = number != 0,
                "float_atomics" => config.float_atomics = number,
                "memory" => config.memory = number,
                "fill" => config.fill = number,
                "bits" => config.bits = number,
                "lose" => config.lose = number,
                "mute" => config.mute = number != 0,
                "refuse" => config.refuse = number,
                _ => panic!("there is no field {name:?}"),
            }
        }
        config
    }

    /// By driver.
    pub fn all() -> Vec<Vec<Self>> {
        let text = std::env::var(crate::DEVICES).unwrap_or_else(|_| "full".to_owned());
        text.split_terminator(';').map(|driver| driver.split_whitespace().map(Self::parse).collect()).collect()
    }

    pub fn memory_bytes(&self) -> usize {
        (self.memory as usize) << 20
    }

    pub fn max_allocation(&self) -> usize {
        self.memory_bytes() / 4
    }
}
