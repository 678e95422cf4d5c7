"""The parts of a `Session`: strokes, the objects being worked on, and teaching as you go."""
