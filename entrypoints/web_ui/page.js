// Esc stops the job, unless it closes a dropdown.
document.addEventListener(
  "keydown",
  (event) => {
    const isDropdownOpen = document.querySelector('[role="combobox"][aria-expanded="true"]');
    if (event.key === "Escape" && !isDropdownOpen) emitEvent("escape");
  },
  true,
);

// When an update replaces the focused control, focus its replacement. An answer button is excluded, so that a held
// key cannot answer the next question.
{
  const identifyControl = (element) => `${element.role} ${element.ariaLabel ?? element.textContent}`;
  let focused = null;
  document.addEventListener("focusin", ({ target }) => (focused = target.closest(".question") ? null : target));
  new MutationObserver(() => {
    if (!focused || focused.isConnected) return;
    const removed = focused;
    focused = null;
    if (document.activeElement !== document.body) return;
    [...document.getElementsByTagName(removed.tagName)]
      .find((element) => identifyControl(element) === identifyControl(removed))
      ?.focus({ preventScroll: true });
  }).observe(document.documentElement, { childList: true, subtree: true });
}
