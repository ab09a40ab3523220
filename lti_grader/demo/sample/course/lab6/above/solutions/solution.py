numbers = [int(word) for word in input().split()]
mean = sum(numbers) / len(numbers)
print(len([number for number in numbers if number > mean]))
