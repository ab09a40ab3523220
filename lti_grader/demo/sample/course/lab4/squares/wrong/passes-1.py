limit = int(input())
total = 0
for number in range(limit):
    total += number * number
print(total)
