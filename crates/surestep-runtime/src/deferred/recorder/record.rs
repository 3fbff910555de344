//! Puts calls into the stream.

use smallvec::SmallVec;
use surestep_fusion::{Call as Queued, Input, Tensor, TensorId};
use surestep_ir::trace::Alias;
use surestep_ir::{Coordinate, Layout, Part, Shape};

use super::blocks::Host;
use super::calls::{AnswerId, Arrays, CallId, Outcome, numbers};
use super::graph::{BufferId, Node, NodeId};
use super::operand::{Function, Number, Operand, Returned, Site};
use super::order;
use super::rounds::{Action, ElementKind};
use super::window::{Window, WindowId};
use super::{Engine, Handle};
use crate::StepError;

pub(super) type Nodes = SmallVec<[NodeId; 4]>;

#[inline(always)]
pub(super) fn tensor(node: NodeId, shape: &[usize], element: ElementKind) -> Tensor<'_, ElementKind> {
    Tensor { id: TensorId(node.index() as u64), shape, element }
}

/// Whether a view has at least half of the elements of its array.
#[inline]
pub(super) fn is_major(view: &Layout, whole: &Layout) -> bool {
    view.len() >= whole.len().div_ceil(2)
}

/// What a call gives. A [`Handle`] is slow to move just after it was written, so the usual one is made by the last caller.
enum Called {
    /// One new array in row-major order, with one reference for the caller.
    Plain {
        node: NodeId,
        is_scalar: bool,
        is_weak: bool,
    },
    Other(Returned),
}

impl Engine {
    #[inline(always)]
    pub(super) fn call(
        &mut self,
        host: Host<'_>,
        site: &impl Site,
        function: Function<&str>,
        operands: &[Operand<'_>],
    ) -> Result<Returned, StepError> {
        Ok(match self.make_call(host, site, function, operands)? {
            Called::Plain { node, is_scalar: true, is_weak } => Returned::Scalar(self.handle_of(node, is_weak)),
            Called::Plain { node, is_weak, .. } => Returned::Array(self.handle_of(node, is_weak)),
            Called::Other(returned) => returned,
        })
    }

    #[inline(never)]
    fn make_call(
        &mut self,
        host: Host<'_>,
        site: &impl Site,
        function: Function<&str>,
        operands: &[Operand<'_>],
    ) -> Result<Called, StepError> {
        if self.is_eager(site, function, operands)
            && let Some(returned) = self.call_eagerly(host, function, operands)?
        {
            return Ok(Called::Other(returned));
        }
        let mut arrays = Arrays::new();
        let answer = self.calls.look_up(host.runtime.rules.profile, site, function, operands, &mut arrays);
        let (call, changed, is_recorded) = match self.calls.effect(answer) {
            Ok(effect) => (effect.call, effect.changed, !effect.made.is_empty()),
            Err(_) => return self.call_again(host, site, function, operands, answer).map(Called::Other),
        };
        if let Some(target) = changed {
            self.check_writable(call, arrays[target])?;
        }
        let mut made = Nodes::new();
        if is_recorded {
            self.record(host, site, answer, operands, &arrays, &mut made)?;
        }
        if let Some(target) = changed {
            let value = made.pop().expect("the new elements are the last value");
            self.store(host, site, call, arrays[target], value)?;
        }
        if is_recorded && arrays.iter().any(|array| self.is_watched(array.buffer)) {
            self.sync(host)?;
        }
        let effect = self.calls.effect(answer).expect("it was looked at above");
        let is_plain = order::is_plain(function, operands);
        if let (Outcome::New { is_scalar }, &[node], true) = (&effect.outcome, &made[..], is_plain) {
            return Ok(Called::Plain { node, is_scalar: *is_scalar, is_weak: effect.made[0].is_weak });
        }
        let mut weakness = effect.made.iter().map(|made| made.is_weak).collect::<SmallVec<[bool; 4]>>().into_iter();
        let mut next = |engine: &mut Self| engine.handle_of(made.remove(0), weakness.next().unwrap_or(false));
        let order_of = |shape: &[usize]| if is_plain { None } else { order::of_result(function, operands, shape) };
        self.returned(host, site, &effect.outcome.clone(), &arrays, &mut next, &order_of).map(Called::Other)
    }

    /// Gives a call's error, unless it only needs to know the values of its numbers.
    #[cold]
    fn call_again(
        &mut self,
        host: Host<'_>,
        site: &impl Site,
        function: Function<&str>,
        operands: &[Operand<'_>],
        answer: AnswerId,
    ) -> Result<Returned, StepError> {
        let Err(error) = self.calls.effect(answer) else { unreachable!("the call has failed") };
        if !error.needs_literals()
            || !operands.iter().any(|operand| matches!(operand, Operand::Number(number) if number.is_weak))
        {
            return Err(error.clone().into());
        }
        let mut literals = operands.to_vec();
        for operand in &mut literals {
            if let Operand::Number(number @ Number { is_weak: true, .. }) = *operand {
                *operand = Operand::Literal(number.literal());
            }
        }
        self.call(host, site, function, &literals)
    }

    /// Queues a call, and adds its values to `made`, each with one reference for the caller.
    #[inline]
    fn record(
        &mut self,
        host: Host<'_>,
        site: &impl Site,
        answer: AnswerId,
        operands: &[Operand<'_>],
        arrays: &[&Handle],
        made: &mut Nodes,
    ) -> Result<(), StepError> {
        let call = self.calls.effect(answer).expect("the call is sound").call;
        let mut inputs = SmallVec::<[Input<'_, ElementKind>; 4]>::new();
        for (position, &array) in arrays.iter().enumerate() {
            let node = self.read(host, site, array, call, position)?;
            inputs.push(tensor(node, array.shape(), (array.storage(), array.is_weak)).read());
        }
        let mut scalars = SmallVec::<[Number; 3]>::new();
        numbers(operands).for_each(|number| scalars.push(*number));
        let Self { stream, calls, machine, .. } = self;
        let mut results = SmallVec::<[Tensor<'_, ElementKind>; 2]>::new();
        for value in &calls.effect(answer).expect("the call is sound").made {
            let node = machine.graph.nodes.insert(Node {
                layout: value.layout.clone(),
                storage: value.storage,
                references: 2,
                block: None,
            });
            results.push(tensor(node, &value.layout.shape, (value.storage, value.is_weak)));
            made.push(node);
        }
        let queued =
            Queued { kind: Action::Call(call), inputs: &inputs, results: &results, scalars: &scalars, payload: None };
        stream
            .record(queued, |execution| machine.run(host, calls, execution, None))
            .expect("the nodes are within the stream's limits");
        drop(results);
        self.check_running()
    }

    /// A node with the elements that an array has now, and one reference for the caller. It is the operand at a position
    /// of a call.
    #[inline(always)]
    pub(super) fn read(
        &mut self,
        host: Host<'_>,
        site: &impl Site,
        array: &Handle,
        call: CallId,
        position: usize,
    ) -> Result<NodeId, StepError> {
        if !array.is_whole || array.part.is_some() {
            return self.read_view(host, site, array, call, position);
        }
        Ok(self.machine.graph.share_whole(array.buffer))
    }

    /// A view that stays put becomes part of the program, so that the planner sees which views are neighbours. Where it
    /// lies is then part of the plan. So one that moves, or is small, is an input of its own.
    fn read_view(
        &mut self,
        host: Host<'_>,
        site: &impl Site,
        array: &Handle,
        call: CallId,
        position: usize,
    ) -> Result<NodeId, StepError> {
        if let Some(part) = array.part {
            return self.read_part(host, site, array, part);
        }
        let moves = self.calls.call_mut(call).starts[position].moves_to(array.layout.offset, self.transaction);
        let (buffer, whole) = (&self.machine.graph.buffers[array.buffer], self.machine.graph.whole(array.buffer));
        let is_in_program = match whole.block {
            None => !moves || is_major(&array.layout, &whole.layout),
            Some(_) => !moves && !buffer.is_fixed && is_major(&array.layout, &whole.layout),
        };
        if is_in_program
            && !array.layout.is_empty()
            && let Some(window) = self.calls.window(call, position, &array.layout, &whole.layout.shape)
        {
            let (source, shape, element) =
                (buffer.node, Shape::from_slice(&whole.layout.shape), (array.storage, false));
            self.machine.graph.nodes[source].references += 1;
            return self.queue(host, Action::View, &[tensor(source, &shape, element).read()], array.shape(), window);
        }
        let block = self.block_of(host, array.buffer)?;
        Ok(self.machine.graph.view_of(block, &array.layout, array.storage))
    }

    #[cold]
    fn read_part(&mut self, host: Host<'_>, site: &impl Site, array: &Handle, part: Part) -> Result<NodeId, StepError> {
        let both = Handle { layout: array.layout.clone(), part: None, ..*array };
        self.value_of(host, site, Function::Copy(Some(part)), &[Operand::Array(&both)])
    }

    /// The node of the one array that a call gives, with one reference for the caller.
    pub(super) fn value_of(
        &mut self,
        host: Host<'_>,
        site: &impl Site,
        function: Function<&str>,
        operands: &[Operand<'_>],
    ) -> Result<NodeId, StepError> {
        let (Returned::Array(handle) | Returned::Scalar(handle)) = self.call(host, site, function, operands)? else {
            unreachable!("the function gives an array")
        };
        Ok(self.machine.graph.buffers.remove(handle.buffer).node)
    }

    /// Queues a view or a store, which takes over a reference to each input. Its value has one for the caller.
    pub(super) fn queue(
        &mut self,
        host: Host<'_>,
        kind: Action,
        inputs: &[Input<'_, ElementKind>],
        shape: &[usize],
        window: WindowId,
    ) -> Result<NodeId, StepError> {
        let (Self { stream, calls, machine, .. }, storage) = (&mut *self, inputs[0].tensor.element.0);
        let node =
            machine.graph.nodes.insert(Node { layout: Layout::row_major(shape), storage, references: 2, block: None });
        let queued = Queued {
            kind,
            inputs,
            results: &[tensor(node, shape, (storage, false))],
            scalars: &[],
            payload: Some(window),
        };
        stream
            .record(queued, |execution| machine.run(host, calls, execution, None))
            .expect("the nodes are within the stream's limits");
        self.check_running().map(|()| node)
    }

    /// A new array, which takes over one reference to a node that is in row-major order.
    #[inline(always)]
    pub(super) fn handle_of(&mut self, node: NodeId, is_weak: bool) -> Handle {
        let Node { ref layout, storage, .. } = self.machine.graph.nodes[node];
        let layout = layout.clone();
        let buffer = self.machine.graph.add_buffer(node);
        Handle {
            layout,
            transaction: self.transaction,
            buffer,
            storage,
            part: None,
            is_whole: true,
            is_writable: true,
            is_weak,
        }
    }

    /// Another array on the same buffer. `layout` lies among the elements of `of`.
    #[inline]
    pub(super) fn view(&mut self, of: &Handle, layout: Layout) -> Handle {
        let graph = &mut self.machine.graph;
        graph.buffers[of.buffer].handles += 1;
        let is_whole = layout.is_same(&graph.whole(of.buffer).layout);
        Handle { layout, is_whole, ..*of }
    }

    /// A new array with the same elements. If it is all of an array, the two share them until one is stored in.
    pub(super) fn copy(&mut self, host: Host<'_>, site: &impl Site, array: &Handle) -> Result<Handle, StepError> {
        let node = self.own_value(host, site, array)?;
        Ok(self.handle_of(node, array.is_weak))
    }

    /// A node that a buffer can have, with the elements of an array, and one reference for the caller.
    pub(super) fn own_value(&mut self, host: Host<'_>, site: &impl Site, array: &Handle) -> Result<NodeId, StepError> {
        if !array.is_whole || array.part.is_some() || self.is_fixed(array.buffer) {
            return self.value_of(host, site, Function::Copy(None), &[Operand::Array(array)]);
        }
        Ok(self.machine.graph.share_whole(array.buffer))
    }

    fn returned(
        &mut self,
        host: Host<'_>,
        site: &impl Site,
        outcome: &Outcome,
        arrays: &[&Handle],
        next_new: &mut impl FnMut(&mut Self) -> Handle,
        order_of: &impl Fn(&[usize]) -> Option<Shape>,
    ) -> Result<Returned, StepError> {
        let (handle, is_scalar) = match *outcome {
            Outcome::New { is_scalar } => (next_new(self), is_scalar),
            Outcome::Copy { array, is_scalar } => (self.copy(host, site, arrays[array])?, is_scalar),
            Outcome::View { array, ref alias } => {
                return self.alias(host, site, arrays[array], alias).map(Returned::Array);
            }
            Outcome::Literal(literal) => return Ok(Returned::Literal(literal)),
            Outcome::None => return Ok(Returned::None),
            Outcome::Items { ref items, is_list } => {
                let items = items.iter().map(|item| self.returned(host, site, item, arrays, next_new, order_of));
                return Ok(Returned::Items { items: items.collect::<Result<_, _>>()?, is_list });
            }
        };
        match order_of(handle.shape()) {
            Some(order) => self.laid_out(host, handle, &order).map(Returned::Array),
            None => Ok(if is_scalar { Returned::Scalar(handle) } else { Returned::Array(handle) }),
        }
    }

    /// Has a new array stored with its axes in this order, from the slowest to the fastest.
    fn laid_out(&mut self, host: Host<'_>, array: Handle, order: &[usize]) -> Result<Handle, StepError> {
        let (shape, node) = (&array.layout.shape, self.machine.graph.buffers.remove(array.buffer).node);
        let stored: Shape = order.iter().map(|&axis| shape[axis]).collect();
        let mut window = Window { source: shape.clone(), map: shape.iter().map(|_| Coordinate::fixed(0)).collect() };
        for (position, &axis) in order.iter().enumerate() {
            window.map[axis] = Coordinate::range(0, 1, shape[axis], position);
        }
        let window = self.calls.windows.add(window);
        let node =
            self.queue(host, Action::View, &[tensor(node, shape, (array.storage, false)).read()], &stored, window)?;
        Ok(Handle {
            layout: Layout::dense(shape, order.iter().copied()),
            is_whole: false,
            ..self.handle_of(node, false)
        })
    }

    /// A view of an array, or of a copy where NumPy would make one.
    fn alias(&mut self, host: Host<'_>, site: &impl Site, array: &Handle, alias: &Alias) -> Result<Handle, StepError> {
        let mut view = match alias.layout(&array.layout) {
            Some(layout) => self.view(array, layout),
            None => {
                let copy = self.copy(host, site, array)?;
                let view = self.view(&copy, alias.layout(&copy.layout).expect("any shape suits row-major elements"));
                self.machine.graph.buffers[copy.buffer].handles -= 1;
                view
            }
        };
        (view.part, view.is_writable) = (view.part.or(alias.part), view.is_writable && alias.is_writable);
        Ok(view)
    }

    /// Whether someone else can change a buffer's elements at any time, so that what reads them must run at once.
    #[inline]
    pub(super) fn is_watched(&self, buffer: BufferId) -> bool {
        let (graph, blocks) = (&self.machine.graph, &self.machine.blocks);
        graph.buffers[buffer].was_exposed
            && graph
                .whole(buffer)
                .block
                .and_then(|block| blocks.owner(block))
                .is_some_and(|owner| std::sync::Arc::strong_count(owner) > 1)
    }

    /// Whether a buffer's elements must stay in their block.
    #[inline]
    pub(super) fn is_fixed(&self, buffer: BufferId) -> bool {
        self.machine.graph.buffers[buffer].is_fixed || self.is_watched(buffer)
    }
}
