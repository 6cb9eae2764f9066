# %% [markdown]
# # A tiny lab
#
# It has one exercise.

# %% setup
from nslab.lab import Lab

lab = Lab.from_command_line()
working = lab.working

# %%
from nslab.lab import expect


# %% exercise
def factorial(n):
    """The product of 1 to n."""
    # BEGIN SOLUTION
    return n * factorial(n - 1) if n else 1
    # END SOLUTION


# %% check
@lab.check("factorial")
def check_factorial(factorial):
    expect(factorial(4), 24, given={"n": 4}, mistakes=[(10, "Multiply, do not add.")])


# %% hints [markdown]
# ### It never returns
# Stop at 0.


# %% wrong
@lab.wrong("factorial")
def adds(n):
    return sum(range(n + 1))


# %%
value = working.factorial(5) + lab.seed
lab.finding(
    "tiny.value", "It is large.", value, holds=value > 100, data="synthetic", published=120, source="Euler"
)
