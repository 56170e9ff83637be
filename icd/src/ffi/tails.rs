//! The parameters that whole families of entry points end with. Each group is one parameter in Rust.

use super::{Borrowed, Handle, In, Out};
use opencl_sys::cl_command_type;
use smallvec::SmallVec;
use std::ffi::c_void;
use std::sync::Arc;
use weft_runtime::{Answer, Code, Command, Dispatch, Event, Queue, Result, Submission, ensure, error};

/// What a command waits for, and where its own event goes.
#[derive(Default)]
pub struct Events<'call> {
    pub count: u32,
    pub wait_list: In<'call, Handle<'call, Event>>,
    pub event: Option<Out<'call, Handle<'static, Event>>>,
}

impl<'call> Events<'call> {
    pub fn new(
        count: u32,
        wait_list: In<'call, Handle<'call, Event>>,
        event: Out<'call, Handle<'static, Event>>,
    ) -> Self {
        Self { count, wait_list, event: Some(event).filter(|event| !event.is_null()) }
    }

    pub fn enqueue(self, queue: &Arc<Queue>, command_type: cl_command_type, command: Command) -> Result {
        self.run(queue, command_type, command, 0)
    }

    /// Enqueues a command, and waits for it if `blocking` is true.
    pub fn run(self, queue: &Arc<Queue>, command_type: cl_command_type, command: Command, blocking: u32) -> Result {
        let mut events = SmallVec::new();
        let wait_list = self.borrow_into(&mut events)?;
        let (blocking, wants_event) = (blocking != 0, self.event.is_some());
        let event =
            queue.enqueue(command, &Submission { command_type, wait_list: &wait_list, blocking, wants_event })?;
        self.give(event);
        Ok(())
    }

    /// The same for a non-blocking call that is not one command. `enqueue` returns the event, if that is wanted.
    pub fn submit(
        self,
        command_type: cl_command_type,
        enqueue: impl FnOnce(&Submission) -> Result<Option<Arc<Event>>>,
    ) -> Result {
        let mut events = SmallVec::new();
        let (wait_list, wants_event) = (self.borrow_into(&mut events)?, self.event.is_some());
        self.give(enqueue(&Submission { command_type, wait_list: &wait_list, blocking: false, wants_event })?);
        Ok(())
    }

    /// The wait list, whose events are kept in `events`.
    #[inline(always)]
    fn borrow_into<'a>(
        &self,
        events: &'a mut SmallVec<[Borrowed<'call, Event>; 4]>,
    ) -> Result<SmallVec<[&'a Event; 4]>> {
        let invalid = |error: weft_runtime::Error| error.with_code(Code::InvalidEventWaitList);
        for handle in self.wait_list.list(self.count, "the wait list").map_err(invalid)? {
            events.push(handle.get().map_err(invalid)?);
        }
        Ok(events.iter().map(|event| &***event).collect())
    }

    #[inline]
    fn give(&self, event: Option<Arc<Event>>) {
        if let Some((event, out)) = event.zip(self.event) {
            out.write(Handle::new(event));
        }
    }
}

/// Where the answer to a query goes.
pub struct Reply<'call> {
    pub room: usize,
    pub value: Out<'call, c_void>,
    size: Out<'call, usize>,
}

impl<'call> Reply<'call> {
    pub fn new(room: usize, value: Out<'call, c_void>, size: Out<'call, usize>) -> Self {
        Self { room, value, size }
    }

    /// Says how large the answer is, and checks that there is room for it.
    pub fn announce(&self, size: usize) -> Result {
        let room = self.room;
        ensure!(self.value.is_null() || room >= size, InvalidValue, "the answer has {size} bytes, not {room}");
        self.size.write(size);
        Ok(())
    }

    pub fn give(self, answer: Answer) -> Result {
        self.announce(answer.bytes().len())?;
        self.value.cast().write_each(answer.bytes().iter().copied());
        Ok(())
    }

    /// The error for a query that does not exist.
    pub fn unknown(name: u32) -> Result {
        Err(error!(InvalidValue, "there is no query {name:#x}"))
    }
}

/// What a recorded command waits for, and where its own sync point and handle go.
pub struct SyncPoints<'call> {
    count: u32,
    wait_list: In<'call, u32>,
    pub sync_point: Out<'call, u32>,
    pub mutable: Out<'call, Handle<'call, Dispatch>>,
}

impl<'call> SyncPoints<'call> {
    pub fn new(
        count: u32,
        wait_list: In<'call, u32>,
        sync_point: Out<'call, u32>,
        mutable: Out<'call, Handle<'call, Dispatch>>,
    ) -> Self {
        Self { count, wait_list, sync_point, mutable }
    }

    pub fn wait_list(&self) -> Result<&[u32]> {
        self.wait_list
            .list(self.count, "the wait list")
            .map_err(|error| error.with_code(Code::InvalidSyncPointWaitList))
    }
}
