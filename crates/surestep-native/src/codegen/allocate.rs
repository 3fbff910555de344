//! Register allocation in one pass. The body has no branches, so the value to evict is known: the one used last.

use std::cmp::Reverse;

use super::body::{Action, Shape};
use super::{Address, Body, Class, Location, Register, Target, Virtual};

const NEVER: u32 = u32::MAX;
/// Registers left free beside the varying values, for constants in passing and for copies.
const SPARE: usize = 3;

/// Emits the loop, and gives the number of spill slots, which start at word `first_spill` of the frame.
pub(super) fn emit<T: Target>(
    target: &mut T,
    body: &Body<T>,
    vectors: usize,
    pressure: usize,
    first_spill: usize,
) -> usize {
    let states = body.values.iter().map(|value| State {
        class: value.class,
        register: None,
        memory: value.home,
        next_use: NEVER,
        uses: 0,
        pinned: false,
    });
    let mut allocator = Allocator {
        target,
        states: states.collect(),
        files: T::REGISTERS.map(|count| File {
            free: (1 << count) - 1,
            evictable: 0,
            holders: [Virtual::default(); 32],
        }),
        now: 0,
        soon: 4 * vectors as u32,
        first_spill,
        slots: 0,
        free_slots: vec![],
    };
    let next_uses = allocator.find_uses(body);
    allocator.pin_invariants(usize::from(T::REGISTERS[Class::Vector as usize]).saturating_sub(pressure + SPARE));
    allocator.target.begin_loop();
    for (step, next_uses) in body.steps.iter().zip(next_uses) {
        allocator.step(step.action, step.operands(), next_uses);
        allocator.now += 1;
    }
    allocator.slots
}

#[derive(Clone, Copy)]
struct State {
    class: Class,
    register: Option<u8>,
    /// Its home, or the slot that it was spilled to.
    memory: Option<Address>,
    next_use: u32,
    uses: u32,
    /// It keeps its register through the whole loop.
    pinned: bool,
}

/// The registers of one class, as sets of bits.
struct File {
    free: u64,
    /// Taken, and neither pinned nor an operand of the present step.
    evictable: u64,
    holders: [Virtual; 32],
}

struct Allocator<'a, T> {
    target: &'a mut T,
    states: Vec<State>,
    files: [File; 2],
    now: u32,
    /// A value in memory that is used again within this many steps is worth a register.
    soon: u32,
    first_spill: usize,
    slots: usize,
    free_slots: Vec<Address>,
}

impl<T: Target> Allocator<'_, T> {
    /// For each step, when each operand is next used after it. Leaves each value's first use in its state.
    fn find_uses(&mut self, body: &Body<T>) -> Vec<[u32; 4]> {
        let mut next_uses = vec![[NEVER; 4]; body.steps.len()];
        for (position, (step, next)) in body.steps.iter().zip(&mut next_uses).enumerate().rev() {
            step.operands().iter().zip(next).for_each(|(operand, next)| *next = self.states[operand.index()].next_use);
            for operand in step.operands() {
                let state = &mut self.states[operand.index()];
                (state.next_use, state.uses) = (position as u32, state.uses + 1);
            }
        }
        next_uses
    }

    /// Loads the most used constants and uniforms once, before the loop.
    fn pin_invariants(&mut self, room: usize) {
        let is_invariant = |state: &State| matches!(state.memory, Some(Address::Constant(_) | Address::Uniform(_)));
        let states = self.states.iter().enumerate();
        let wanted = states.filter(|(_, state)| is_invariant(state) && state.class == Class::Vector && state.uses > 0);
        let mut ranked: Vec<_> = wanted.map(|(index, state)| (Reverse(state.uses), index)).collect();
        ranked.sort_unstable();
        for &(_, index) in ranked.iter().take(room) {
            self.fetch(Virtual::new(index));
            self.states[index].pinned = true;
        }
    }

    fn step(&mut self, action: Action<T::Opcode>, operands: &[Virtual], next_uses: [u32; 4]) {
        let shape = if let Action::Compute(_, shape, _) = action { shape } else { Shape::default() };
        for (operand, next_use) in operands.iter().zip(next_uses) {
            let state = &mut self.states[operand.index()];
            state.next_use = next_use;
            if let Some(index) = state.register {
                self.files[state.class as usize].evictable &= !(1 << index);
            }
        }
        let in_memory =
            (0..operands.len()).rev().find(|&i| shape.memory >> i & 1 == 1 && self.may_stay_in_memory(operands, i));
        let mut locations = [Location::Memory(Address::Spill(0)); 4];
        for (position, &operand) in operands.iter().enumerate() {
            locations[position] = match self.states[operand.index()].memory {
                Some(address) if in_memory == Some(position) => Location::Memory(address),
                _ => Location::Register(self.fetch(operand)),
            };
        }
        match (action, locations[0]) {
            (Action::Compute(opcode, _, result), _) => {
                let class = self.states[result.index()].class;
                let register = self.result_register(class, shape.tied, operands, &mut locations);
                self.target.compute(opcode, register, &locations[..operands.len()]);
                self.occupy(register, result);
                self.release(result);
            }
            (Action::Store { address, streaming }, Location::Register(value)) => {
                self.target.store(address, value, streaming)
            }
            (Action::Prefetch(address, ahead), _) => self.target.prefetch(address, ahead),
            (Action::LeaveIfAny, Location::Register(mask)) => self.target.leave_if_any(mask),
            _ => unreachable!("only computations take an operand in memory"),
        }
        operands.iter().for_each(|&operand| self.release(operand));
    }

    fn may_stay_in_memory(&self, operands: &[Virtual], position: usize) -> bool {
        let state = &self.states[operands[position].index()];
        state.register.is_none()
            && state.next_use - self.now > self.soon
            && !matches!(state.memory, Some(Address::Elements { array, .. }) if array.bytes() != 8 * T::LANES as u32)
            && operands.iter().filter(|&&operand| operand == operands[position]).count() == 1
    }

    /// Takes over the register of an operand that ends here, or else a new one.
    fn result_register(
        &mut self,
        class: Class,
        tied: u8,
        operands: &[Virtual],
        locations: &mut [Location],
    ) -> Register {
        let candidates = || (0..operands.len()).filter(move |&i| tied == 0 || tied >> i & 1 == 1);
        for operand in candidates().map(|i| operands[i]) {
            let state = &mut self.states[operand.index()];
            let can_reload = tied != 0 && state.memory.is_some() && state.next_use - self.now > self.soon;
            if state.class == class
                && !state.pinned
                && (state.next_use == NEVER || can_reload)
                && let Some(index) = state.register.take()
            {
                return Register { class, index };
            }
        }
        let register = self.take_register(class);
        let copied = candidates().max_by_key(|&i| matches!(locations[i], Location::Memory(_))).filter(|_| tied != 0);
        if let Some(position) = copied {
            self.target.load(register, locations[position]);
            locations[position] = Location::Register(register);
        }
        register
    }

    /// The value's register, which stays its own until [`release`](Self::release).
    fn fetch(&mut self, value: Virtual) -> Register {
        let State { class, register, memory, .. } = self.states[value.index()];
        register.map(|index| Register { class, index }).unwrap_or_else(|| {
            let register = self.take_register(class);
            self.target.load(register, Location::Memory(memory.expect("a value is in a register or in memory")));
            self.occupy(register, value);
            register
        })
    }

    fn occupy(&mut self, register: Register, value: Virtual) {
        self.files[register.class as usize].holders[usize::from(register.index)] = value;
        self.states[value.index()].register = Some(register.index);
    }

    /// Frees what a dead value holds, and lets a live one be evicted.
    fn release(&mut self, value: Virtual) {
        let state = &mut self.states[value.index()];
        let (file, bit) = (&mut self.files[state.class as usize], state.register.map_or(0, |index| 1 << index));
        if state.pinned {
        } else if state.next_use != NEVER {
            file.evictable |= bit;
        } else {
            (file.free, state.register) = (file.free | bit, None);
            self.free_slots.extend(state.memory.take_if(|address| matches!(address, Address::Spill(_))));
        }
    }

    fn take_register(&mut self, class: Class) -> Register {
        if self.files[class as usize].free == 0 {
            self.evict(class);
        }
        let file = &mut self.files[class as usize];
        let index = file.free.trailing_zeros() as u8;
        file.free &= file.free - 1;
        Register { class, index }
    }

    fn evict(&mut self, class: Class) {
        let file = &mut self.files[class as usize];
        // A value that is already in memory leaves without a store.
        let gain = |index: &u8| {
            let state = &self.states[file.holders[usize::from(*index)].index()];
            u64::from(state.next_use - self.now) * if state.memory.is_some() { 2 } else { 1 }
        };
        let remaining = std::iter::successors(Some(file.evictable), |&set| Some(set & set.wrapping_sub(1)));
        let evictable = remaining.take_while(|&set| set != 0).map(|set| set.trailing_zeros() as u8);
        let index = evictable.max_by_key(gain).expect("no step holds every register");
        (file.free, file.evictable) = (1 << index, file.evictable & !(1 << index));
        let state = &mut self.states[file.holders[usize::from(index)].index()];
        state.register = None;
        if state.memory.is_none() {
            let slot = self.free_slots.pop().unwrap_or_else(|| {
                self.slots += 1;
                Address::Spill(8 * (self.first_spill + (self.slots - 1) * T::LANES) as u32)
            });
            state.memory = Some(slot);
            self.target.store(slot, Register { class, index }, false);
        }
    }
}
