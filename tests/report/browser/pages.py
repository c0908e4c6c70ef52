"""The widths of a window, and steps that several tests take on a page."""

LAPTOP, PHONE, A4 = 1280, 390, 688  # the last is the sheet less its margins


def selected(page):
    return int(page.get_attribute(".node.selected", "data-node"))


def nodes_of(page, selector):
    return page.locator(selector).evaluate_all("elements => elements.map(e => Number(e.dataset.node))")


def fill_row(page, tree, row):
    for name in tree.used_features:
        field = page.locator(f'#row-form [name="{name}"]')
        field.select_option(label=str(row[name])) if name in ("job", "region", "owner") else field.fill(str(row[name]))
