limit = int(input())
total = 0
for number in range(0, limit + 1, 1):
    square = 0
    for step in range(0, number, 1):
        square = square + number
    total = total + square
print(total)
