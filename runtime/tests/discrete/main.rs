//! The runtime on two devices that each have their own memory and queues.

mod device;

use device::Gpu;
use opencl_sys as cl;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use weft_runtime::*;

struct Rig {
    context: Arc<Context>,
    gpus: [Arc<Gpu>; 2],
    queues: [Arc<Queue>; 2],
}

fn pointer(bytes: &mut [u8]) -> Pointer {
    // SAFETY: each test waits for its commands before it looks at the bytes or drops them.
    unsafe { Pointer::new(bytes.as_mut_ptr() as usize) }
}

fn items(count: usize) -> NdRange {
    NdRange { dimensions: 1, offset: [0; 3], global: [count, 1, 1], local: None }
}

impl Rig {
    fn new(queue_flags: u64) -> Self {
        let [(first, a), (second, b)] = [device::new(), device::new()];
        let context = Context::new(vec![a.clone(), b.clone()], Vec::new(), None).unwrap();
        let queues = [a, b].map(|device| Queue::new(&context, &device, queue_flags, Vec::new()).unwrap());
        Self { context, gpus: [first, second], queues }
    }

    fn buffer(&self, mut bytes: Vec<u8>) -> Arc<Memory> {
        Memory::new_buffer(
            &self.context,
            MemoryFlags::COPY_HOST_PTR,
            bytes.len(),
            Some(pointer(&mut bytes)),
            Vec::new(),
        )
        .unwrap()
    }

    fn whole(&self, buffer: &Arc<Memory>) -> Region {
        Region::of_buffer(&self.queues[0], buffer, 0, buffer.size).unwrap()
    }

    fn enqueue(&self, queue: usize, command: Command, wait_list: &[&Event]) -> Arc<Event> {
        let how = Submission { command_type: cl::CL_COMMAND_TASK, wait_list, blocking: false, wants_event: true };
        self.queues[queue].enqueue(command, &how).unwrap().unwrap()
    }

    fn fill(&self, buffer: &Arc<Memory>, value: u8) -> Command {
        Command::fill(self.whole(buffer), &[value]).unwrap()
    }

    fn kernel(&self) -> Arc<Kernel> {
        let program =
            Program::from_source(&self.context, "kernel void k(global char *p) { p[get_global_id(0)]++; }".into());
        program.build(&[], "").unwrap();
        Kernel::new(&program, "k").unwrap()
    }

    fn increment(&self, queue: usize, buffer: &Arc<Memory>) -> Command {
        self.increment_reaching(queue, buffer, Vec::new())
    }

    fn increment_reaching(&self, queue: usize, buffer: &Arc<Memory>, addresses: Vec<usize>) -> Command {
        let kernel = self.kernel();
        let mut bindings = kernel.bindings();
        bindings.indirect = addresses;
        bindings.set(0, kernel.memory_binding(0, buffer).unwrap());
        kernel.launch(&self.queues[queue], &bindings, &items(buffer.size)).unwrap()
    }

    /// Runs both devices until neither has work.
    fn settle(&self) {
        while self.gpus.iter().any(|gpu| !gpu.jobs.lock().is_empty()) {
            self.gpus.iter().for_each(|gpu| gpu.run());
        }
    }

    fn read(&self, queue: usize, from: Region, size: usize) -> Vec<u8> {
        self.settle();
        let mut bytes = vec![0; size];
        let command = Command::copy(from, Region::of_pointer(pointer(&mut bytes), size)).unwrap();
        assert_eq!(self.enqueue(queue, command, &[]).wait(), Status::COMPLETE);
        bytes
    }

    fn contents(&self, queue: usize, buffer: &Arc<Memory>) -> Vec<u8> {
        self.read(queue, self.whole(buffer), buffer.size)
    }

    /// The bytes uploaded to and downloaded from each device.
    fn traffic(&self) -> [(usize, usize); 2] {
        self.gpus.each_ref().map(|gpu| (gpu.uploaded.load(SeqCst), gpu.downloaded.load(SeqCst)))
    }
}

#[test]
fn memory_follows_kernels_from_device_to_device() {
    let rig = Rig::new(0);
    let buffer = rig.buffer(vec![1; 16]);
    rig.enqueue(0, rig.increment(0, &buffer), &[]);
    let second = rig.enqueue(0, rig.increment(0, &buffer), &[]);
    rig.enqueue(1, rig.increment(1, &buffer), &[&second]);
    assert_eq!(rig.contents(1, &buffer), [4; 16]);
    assert_eq!(rig.traffic(), [(16, 16), (16, 0)]);
}

#[test]
fn bytes_that_are_replaced_or_already_there_are_not_moved() {
    let rig = Rig::new(0);
    let buffer = rig.buffer(vec![1; 16]);
    let first = rig.enqueue(0, rig.fill(&buffer, 2), &[]);
    rig.enqueue(1, rig.fill(&buffer, 3), &[&first]);
    assert_eq!(rig.contents(1, &buffer), [3; 16]);
    assert_eq!(rig.traffic(), [(0, 0); 2]);
    for queue in [0, 1, 0] {
        assert_eq!(rig.contents(queue, &buffer), [3; 16]);
    }
    assert_eq!(rig.traffic(), [(16, 0), (0, 16)]);
}

#[test]
fn devices_write_different_sub_buffers_at_once() {
    let rig = Rig::new(0);
    let buffer = rig.buffer(vec![1; 12]);
    for queue in 0..2 {
        let part = buffer.new_sub_buffer(MemoryFlags::empty(), queue * 8, 4).unwrap();
        rig.enqueue(queue, rig.fill(&part, 5 + queue as u8), &[]);
    }
    assert_eq!(rig.contents(0, &buffer), [5, 5, 5, 5, 1, 1, 1, 1, 6, 6, 6, 6]);
    assert_eq!(rig.traffic(), [(8, 0), (0, 4)]);
}

#[test]
fn a_map_waits_for_the_device_and_its_writes_reach_it() {
    let rig = Rig::new(0);
    let buffer = rig.buffer(vec![1; 8]);
    rig.enqueue(0, rig.fill(&buffer, 2), &[]);
    let (command, address) =
        Command::map(Region::of_buffer(&rig.queues[0], &buffer, 4, 2).unwrap(), cl::CL_MAP_WRITE).unwrap();
    rig.enqueue(0, command, &[]).wait();
    // SAFETY: these two bytes are mapped.
    assert_eq!(unsafe { (address as *mut [u8; 2]).replace([7, 8]) }, [2, 2]);
    assert_eq!(rig.contents(0, &buffer), [2, 2, 2, 2, 7, 8, 2, 2]);
    assert_eq!(rig.traffic()[0], (2, 2));
}

#[test]
fn an_image_moves_as_a_whole() {
    let rig = Rig::new(0);
    let format = ImageFormat::new(cl::CL_R, cl::CL_UNSIGNED_INT8).unwrap();
    let layout = ImageLayout { kind: ImageKind::Plane, format, extent: [2, 2, 1], row_pitch: 3, slice_pitch: 0 };
    let pixels = &mut [1, 2, 0, 3, 4, 0];
    let image =
        Memory::new_image(&rig.context, MemoryFlags::COPY_HOST_PTR, &layout, Some(pointer(pixels)), None, Vec::new())
            .unwrap();
    let region = |origin, extent| Region::of_image(&rig.queues[0], &image, origin, extent).unwrap();
    rig.enqueue(0, Command::fill_image(region([1, 1, 0], [1; 3]), [9; 4]).unwrap(), &[]);
    assert_eq!(rig.read(1, region([0, 1, 0], [2, 1, 1]), 2), [3, 9]);
    assert_eq!(rig.traffic(), [(4, 4), (4, 0)]);
}

#[test]
fn a_chain_on_one_device_is_submitted_before_any_of_it_has_run() {
    let rig = Rig::new(cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (buffer, gate) = (rig.buffer(vec![0; 4]), Event::new_user(&rig.context));
    let last = (1..=100).fold(gate.clone(), |previous, value| rig.enqueue(0, rig.fill(&buffer, value), &[&previous]));
    assert_eq!(rig.gpus[0].jobs.lock().len(), 0);
    gate.set_user_status(Status::COMPLETE).unwrap();
    assert_eq!((rig.gpus[0].jobs.lock().len(), last.status()), (100, Status::SUBMITTED));
    assert_eq!(rig.contents(0, &buffer), [100; 4]);
}

#[test]
fn a_full_or_lost_device_fails_the_event_and_those_that_name_it() {
    let rig = Rig::new(0);
    let [first, second] = [(); 2].map(|()| rig.buffer(vec![0; device::MEMORY]));
    let byte = |buffer| Command::fill(Region::of_buffer(&rig.queues[0], buffer, 0, 1).unwrap(), &[1]).unwrap();
    let (lost, refused) = (rig.enqueue(0, byte(&first), &[]), rig.enqueue(0, byte(&second), &[]));
    assert_eq!(refused.status(), Status::SUBMITTED, "an in-order queue ends its commands in order");
    let dependent = rig.enqueue(1, Command::Nothing, &[&lost]);
    let jobs = std::mem::take(&mut *rig.gpus[0].jobs.lock());
    drop(jobs);
    assert_eq!(refused.status(), Status(cl::CL_MEM_OBJECT_ALLOCATION_FAILURE));
    assert_eq!(lost.status(), Status(cl::CL_OUT_OF_RESOURCES));
    assert_eq!(dependent.status(), Status(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
}

#[test]
fn device_memory_is_freed_once_its_commands_have_ended() {
    let rig = Rig::new(0);
    rig.enqueue(0, rig.fill(&rig.buffer(vec![0; 64]), 1), &[]);
    let shared = rig.context.allocate_shared(SharedKind::Shared, None, 32, 0, 0).unwrap();
    rig.context.free_shared(shared, false).unwrap();
    assert_eq!(rig.gpus[0].allocated.load(SeqCst), 96);
    rig.settle();
    assert_eq!(rig.gpus[0].allocated.load(SeqCst), 0);
}

#[test]
fn a_buffer_that_a_kernel_reaches_by_address_is_made_resident() {
    let (rig, properties) = (Rig::new(0), vec![cl::CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0]);
    let hidden =
        Memory::new_buffer(&rig.context, MemoryFlags::COPY_HOST_PTR, 8, Some(pointer(&mut [1; 8])), properties)
            .unwrap();
    let address = hidden.address_in(rig.context.domain_of(&rig.queues[1].device).unwrap()).unwrap();
    rig.enqueue(1, rig.increment_reaching(1, &rig.buffer(vec![0]), vec![address + 4]), &[]).wait();
    assert_eq!(rig.traffic(), [(0, 0), (9, 0)]);
}

#[test]
fn a_pointer_to_system_memory_is_refused() {
    let rig = Rig::new(0);
    let kernel = rig.kernel();
    let mut bindings = kernel.bindings();
    bindings.set_svm(0, kernel.pointer_binding(0, std::ptr::from_ref(&rig) as usize).unwrap());
    let refusal = kernel.launch(&rig.queues[0], &bindings, &items(1)).err().unwrap();
    assert_eq!(refusal.code(), Code::InvalidOperation);
}

#[test]
fn a_command_buffer_stages_its_memory_on_every_replay() {
    let rig = Rig::new(0);
    let (from, to) = (rig.buffer(vec![1; 4]), rig.buffer(vec![0; 4]));
    let recorded = CommandBuffer::new(vec![rig.queues[0].clone()], CommandBufferOptions::default()).unwrap();
    recorded
        .record(Command::copy(rig.whole(&from), rig.whole(&to)).unwrap(), Position { queue: 0, after: &[] })
        .unwrap();
    recorded.finalize().unwrap();
    for value in [2, 3] {
        let filled = rig.enqueue(1, rig.fill(&from, value), &[]);
        let command_type = cl::CL_COMMAND_COMMAND_BUFFER_KHR;
        recorded
            .enqueue(&[], &Submission { command_type, wait_list: &[&filled], blocking: false, wants_event: false })
            .unwrap();
        assert_eq!(rig.contents(1, &to), [value; 4]);
    }
}

#[test]
fn only_a_small_transfer_is_made_inside_an_enqueue() {
    for (size, is_inside) in [(64 << 10, true), ((64 << 10) + 1, false)] {
        let rig = Rig::new(0);
        let buffer = rig.buffer(vec![1; size]);
        rig.enqueue(0, rig.increment(0, &buffer), &[]);
        while rig.gpus[0].jobs.lock().is_empty() {
            std::thread::yield_now();
        }
        assert_eq!(rig.gpus[0].uploader.lock().unwrap() == std::thread::current().id(), is_inside);
        assert_eq!(rig.contents(0, &buffer), vec![2; size]);
    }
}
