// Light or dark: as the system is, until the user chooses the other.
import { iconButton } from "./controls.js";

const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
const apply = () => (document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "");

export function themeButton() {
  apply();
  return iconButton("moon", "Switch between light and dark", () => {
    const next = (localStorage.getItem("theme") ?? system()) === "dark" ? "light" : "dark";
    if (next === system()) localStorage.removeItem("theme");
    else localStorage.setItem("theme", next);
    apply();
  });
}
