"""Tarjan's strongly connected components, for a graph that its user lists as the walk goes.

    walk.start(root)
    while (vertex := walk.advance()) != FINISHED:
        if vertex == COMPONENT: use the frames from walk.current on; then walk.leave()
        else: append the vertex's successors to walk.edges; then walk.enter(vertex)

Vertices are above 0. An edge that is not is passed over, so the user may keep other things among them.
"""

from deduce.machine.records import Int32, Struct, Vec

FINISHED, COMPONENT = 0, -1
UNSEEN, DONE = 0, -1  # marks. Any other is the depth of the vertex's frame


class Frame(Struct):
    vertex: Int32
    parent: Int32
    lowest: Int32  # the least depth that it is known to reach
    first: int  # of its edges
    following: int
    past: int


class Walk(Struct):
    frames: Vec[Frame]  # from 1
    edges: Vec[Int32]
    marks: Vec[Int32]  # by vertex
    current: int
    root: int

    def start(self, root: int) -> None:
        for depth in range(1, len(self.frames)):  # a limit may have ended the last walk
            self.set_mark(self.frames[depth].vertex, UNSEEN)
        self.frames.clear()
        self.frames.append(Frame())
        self.edges.clear()
        self.current, self.root = 0, root

    def mark(self, vertex: int) -> int:
        return self.marks[vertex] if vertex < len(self.marks) else UNSEEN

    def set_mark(self, vertex: int, mark: int) -> None:
        if vertex >= len(self.marks):
            self.marks.pad(vertex + 1 + vertex // 4)
        self.marks[vertex] = mark

    def enter(self, vertex: int) -> None:
        first, depth = self.frames.last().past, len(self.frames)
        self.frames.append(
            Frame(vertex=vertex, parent=self.current, lowest=depth, first=first, following=first, past=len(self.edges))
        )
        self.set_mark(vertex, depth)
        self.current = depth

    def advance(self) -> int:
        """Gives the next vertex to enter, or COMPONENT once the frames from `current` on are one."""
        while self.current:
            frame = self.frames[self.current]
            for edge in range(frame.following, frame.past):
                if (vertex := self.edges[edge]) > 0 and (mark := self.mark(vertex)) != DONE:
                    if mark == UNSEEN:
                        frame.following = edge
                        return vertex
                    frame.lowest = min(frame.lowest, mark)
            frame.following = frame.past
            if frame.lowest == self.current:
                return COMPONENT
            self.current = frame.parent
            self.frames[self.current].lowest = min(self.frames[self.current].lowest, frame.lowest)
        return self.root if self.mark(self.root) == UNSEEN else FINISHED

    def member(self, vertex: int) -> int:
        """Gives a successor's number in the component at hand, or -1 if it is outside."""
        return self.marks[vertex] - self.current if vertex > 0 and self.marks[vertex] != DONE else -1

    def leave(self) -> None:
        for depth in range(self.current, len(self.frames)):
            self.marks[self.frames[depth].vertex] = DONE
        depth, frame = self.current, self.frames[self.current]
        self.current = frame.parent
        self.edges.cut(frame.first)
        self.frames.cut(depth)
