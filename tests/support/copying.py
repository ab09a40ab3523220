"""A class's answers to one exercise, and a disguised copy of one of them."""

ORIGINAL = """\
def read_marks(count):
    marks = []
    while len(marks) < count:
        value = float(input("Mark: "))
        if 0 <= value <= 10:
            marks.append(value)
    return marks

def spread(marks):
    low, high = marks[0], marks[0]
    total = 0
    for mark in marks[1:]:
        low = mark if mark < low else low
        high = max(high, mark)
        total += (mark - low) ** 2
    return high - low, total / (len(marks) - 1)

width, noise = spread(read_marks(int(input())))
print("%.2f" % width, round(noise, 3))
"""
DISGUISED = """\
# All my own work
def f( xs ):
\tunused = 42
\ts = 0
\tlo, hi = xs[0], xs[0]
\tfor x in xs[1:]:
\t\tlo = x if x<lo else lo
\t\thi = max(hi,
\t\t\tx)
\t\ts += (x-lo)**2
\treturn hi-lo, s/(len(xs)-1)
def g(n):
\t"Reads them."
\tout = []
\twhile len(out)<n:
\t\tspare = 7
\t\tv = float(input('Next? '))
\t\tif 0<=v<=10: out.append(v)
\treturn out
a, b = f(g(int(input())))
print('%.2f' % a, round(b, 3))
"""
HONEST = (
    """\
import statistics
n = int(input())
data = [float(input()) for _ in range(n)]
data = sorted(x for x in data if x >= 0 and not x > 10)
print(f"{data[-1] - data[0]:.2f}", end=" ")
print(statistics.variance(data) if data[1:] else None)
""",
    """\
size = int(input("How many? "))
i = best = squares = 0
worst = 11
while i != size:
    m = eval(input())
    i = i + 1
    squares = squares + m * m
    if m > best:
        best = m
    elif worst > m:
        worst = m
print(best - worst)
print(squares // size)
""",
    """\
import sys
class Marks(list):
    def width(self):
        return abs(min(self) - max(self))
    def noise(self):
        mean = sum(self) / len(self)
        return sum(map(lambda one: pow(one - mean, 2), self))
found = Marks(map(float, sys.stdin.read().split()[1:]))
sys.stdout.write("{} {}".format(found.width(), found.noise()))
""",
)
