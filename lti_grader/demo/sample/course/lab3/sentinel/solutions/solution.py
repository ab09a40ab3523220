count = 0
number = int(input())
while number != 0:
    if number > 0:
        count += 1
    number = int(input())
print(count)
