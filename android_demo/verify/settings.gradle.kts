// A second build of the same sources, for a machine with no Android SDK. Run it with ../check.
pluginManagement.repositories.mavenCentral()

dependencyResolutionManagement {
    repositories.mavenCentral()
    repositories.google { content { includeGroupByRegex("androidx.test.*") } } // For Robolectric.
    versionCatalogs.create("libs") { from(files("../gradle/libs.versions.toml")) }
}

rootProject.name = "verify"

include(":cascade")

project(":cascade").projectDir = file("../cascade")
