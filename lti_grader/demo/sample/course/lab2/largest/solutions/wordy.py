first = int(input())
second = int(input())
third = int(input())
if first >= second:
    if first >= third:
        print(first)
    else:
        print(third)
else:
    if second >= third:
        print(second)
    else:
        print(third)
