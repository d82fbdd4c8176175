for (const filter of document.querySelectorAll("input.filter")) {
  const rows = filter.closest("section").querySelectorAll("tbody tr");
  filter.hidden = false;
  filter.addEventListener("input", () => {
    const wanted = filter.value.trim().toLowerCase();
    for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
  });
}
