// A click on a column header sorts the table by that column; another click reverses the order.
for (const header of document.querySelectorAll('th')) {
  header.onclick = () => {
    const body = header.closest('table').tBodies[0];
    const sign = header.sign = -(header.sign || 1);
    const getKey = row => {
      const cell = row.cells[header.cellIndex];
      return cell.dataset.n ? Number(cell.dataset.n) : cell.textContent;
    };
    body.append(...[...body.rows].sort((a, b) => sign * ((getKey(a) > getKey(b)) - (getKey(a) < getKey(b)))));
  };
}
