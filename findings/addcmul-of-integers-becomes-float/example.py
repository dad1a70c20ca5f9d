import torch


def add_orders(total_cents, price, quantity):
    total_cents.addcmul_(price, quantity, value=100)


price, quantity = torch.tensor([3, 4]), torch.tensor([5, 6])
eager = torch.tensor([123_456_789, 987_654_321])
compiled = eager.clone()
add_orders(eager, price, quantity)
torch.compile(add_orders)(compiled, price, quantity)
print(f"eager:    {eager}\ncompiled: {compiled}")
torch.testing.assert_close(compiled, eager)
