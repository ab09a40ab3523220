limit = int(input())
total = 0
for number in range(1, limit + 1):
    total += number * number
print(total)
