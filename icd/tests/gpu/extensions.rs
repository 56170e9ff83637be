//! Holds the table in docs/extensions.md to what the devices report.

use crate::*;
use opencl_sys as khr;
use std::collections::BTreeSet;
use std::ffi::CStr;

pub const SCENARIOS: Scenarios = scenarios![
    the_table_of_extensions_is_true_of_the_cpu: Test(""),
    the_table_of_extensions_is_true_of_nvidia: Cuda(""),
    the_table_of_extensions_is_true_of_level_zero: Test("full,system=1;lean,spirv=0"),
];

const PAGE: &str = "docs/extensions.md";
const COLUMNS: [&str; 3] = ["CPU", "NVIDIA", "Level Zero"];

macro_rules! named {
    ($($name:ident: $query:ident & $bits:expr,)*) => { &[$((stringify!($name), khr::$query, $bits)),*] };
}

/// The optional features that have no name in any list: the table's name for each, its query, and the bits that show it.
const QUERIED: &[(&str, cl_device_info, u64)] = named![
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER: CL_DEVICE_SVM_CAPABILITIES & khr::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
    CL_DEVICE_SVM_FINE_GRAIN_BUFFER: CL_DEVICE_SVM_CAPABILITIES & khr::CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
    CL_DEVICE_SVM_FINE_GRAIN_SYSTEM: CL_DEVICE_SVM_CAPABILITIES & khr::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
    CL_DEVICE_SVM_ATOMICS: CL_DEVICE_SVM_CAPABILITIES & khr::CL_DEVICE_SVM_ATOMICS,
    CL_EXEC_NATIVE_KERNEL: CL_DEVICE_EXECUTION_CAPABILITIES & khr::CL_EXEC_NATIVE_KERNEL,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE: CL_DEVICE_QUEUE_ON_HOST_PROPERTIES & OUT_OF_ORDER,
    CL_DEVICE_PARTITION_PROPERTIES: CL_DEVICE_PARTITION_PROPERTIES & u64::MAX,
    CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT: CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT & u64::MAX,
    CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS: CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS & u64::MAX,
];

/// The answer to a query, as a list of `T`.
fn listed<T: Copy>(device: cl_device_id, query: cl_device_info) -> Vec<T> {
    let (mut items, mut size) = (Vec::<T>::with_capacity(1024), 0);
    call!(clGetDeviceInfo(device, query, 1024 * size_of::<T>(), items.as_mut_ptr().cast(), &mut size));
    unsafe { items.set_len(size / size_of::<T>()) };
    items
}

fn reported(device: cl_device_id) -> BTreeSet<String> {
    let text = |name: *const c_char| unsafe { CStr::from_ptr(name) }.to_str().unwrap().to_owned();
    let mut names = BTreeSet::new();
    for query in [khr::CL_DEVICE_EXTENSIONS_WITH_VERSION, khr::CL_DEVICE_OPENCL_C_FEATURES] {
        names
            .extend(listed::<khr::cl_name_version>(device, query).iter().map(|entry| text(entry.name.as_ptr().cast())));
    }
    names.extend(listed(device, khr::CL_DEVICE_SPIRV_EXTENSIONS).into_iter().map(text));
    names.extend(text!(clGetDeviceInfo(device, khr::CL_DEVICE_IL_VERSION)).split(' ').map(str::to_owned));
    for &(name, query, bits) in QUERIED {
        if listed::<u8>(device, query).into_iter().zip(bits.to_le_bytes()).any(|(byte, mask)| byte & mask != 0) {
            names.insert(name.into());
        }
    }
    names
}

/// `devices` are of one kind. What only some of them report must have a condition in the table.
fn check_column(column: usize, devices: &[cl_device_id]) {
    let page = fs::read_to_string(format!("{}/../{PAGE}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (kind, reports) = (COLUMNS[column], Vec::from_iter(devices.iter().copied().map(reported)));
    let truth = |name: &str| match reports.iter().filter(|report| report.contains(name)).count() {
        0 => "no",
        count if count == reports.len() => "yes",
        _ => "if",
    };
    let (mut in_table, mut faults) = (BTreeSet::new(), Vec::new());
    for row in page.lines().filter(|line| line.starts_with("| `")) {
        let cells = Vec::from_iter(row.split('|').skip(1).map(str::trim));
        let (cell, claim) = (cells[1 + column], cells[1 + column].split(' ').next().unwrap());
        for name in cells[0].split('`').skip(1).step_by(2) {
            assert!(in_table.insert(name), "{PAGE} has two rows for {name}");
            if claim != truth(name) {
                faults.push(format!("For `{name}`, change the {kind} cell from {cell:?} to {:?}.", truth(name)));
            }
        }
    }
    for name in
        BTreeSet::from_iter(reports.iter().flatten()).into_iter().filter(|name| !in_table.contains(name.as_str()))
    {
        let mut cells = ["no"; 3];
        cells[column] = truth(name);
        faults.push(format!("Add this row, and put right its other cells: | `{name}` | {} | |", cells.join(" | ")));
    }
    assert!(faults.is_empty(), "{PAGE} is out of date. \"if\" is followed by the condition.\n{}", faults.join("\n"));
}

fn the_table_of_extensions_is_true_of_the_cpu() {
    // A device with one compute unit has no sub-devices.
    unsafe { env::set_var("WEFT_THREADS", "2") };
    check_column(0, &devices_of(CL_DEVICE_TYPE_CPU));
}

fn the_table_of_extensions_is_true_of_nvidia() {
    check_column(1, &devices_of(CL_DEVICE_TYPE_GPU));
}

fn the_table_of_extensions_is_true_of_level_zero() {
    check_column(2, &devices_of(CL_DEVICE_TYPE_GPU));
}
