"""Batches of positions, and how states become numbers.

A state is a number, a bool, a string, an enum or a NumPy array of any shape; or a tuple, list,
dictionary, named tuple or dataclass of those. A table tells states apart by all their parts, and
refuses NaN. A network takes their numbers, in an encoding that is read off one first state and that
`game.spec.encoding.fields` lists:

- Numbers, bools and vectors form one `float32` vector, in which enums are one-hot. A part may begin
  as a whole number and go on as a float.
- Arrays of two or more axes keep their shape. `uint8`, `int8` and `bool` keep their type too.
- Strings, `None`, parts that change in length and numbers that are not finite are refused.

Objects of other classes need `key`, whose result a network then reads. They reach `step` uncopied,
so play is never restarted from one, and a copy of each distinct one is kept for the run. Saved
tables of such states answer only if the simulator is given again.
"""
