words = input().split()
numbers = []
for index in range(0, len(words)):
    numbers.append(int(words[index]))
total = 0
for index in range(0, len(numbers)):
    total = total + numbers[index]
count = 0
for index in range(0, len(numbers)):
    if numbers[index] > total / len(numbers):
        count = count + 1
print(count)
