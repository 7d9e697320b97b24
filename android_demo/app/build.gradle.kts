import org.jetbrains.kotlin.gradle.dsl.JvmTarget

plugins {
    alias(libs.plugins.android.application)
    alias(libs.plugins.kotlin.android)
}

android {
    namespace = "kerasskim.demo"
    compileSdk = 36

    defaultConfig {
        minSdk = 24
        targetSdk = 36
        versionCode = 1
        versionName = "0.6.0"
    }

    compileOptions {
        sourceCompatibility = JavaVersion.VERSION_11
        targetCompatibility = JavaVersion.VERSION_11
    }
}

kotlin.compilerOptions.jvmTarget = JvmTarget.JVM_11

dependencies {
    implementation(project(":cascade"))
    implementation(libs.coroutines.android)
    implementation(libs.litert) {
        // LiteRT uses these to fetch models from Google Play, and they ask for more permissions.
        exclude(group = "com.google.android.play")
        exclude(group = "com.google.android.gms")
        exclude(group = "androidx.lifecycle")
    }
    testImplementation(testFixtures(project(":cascade")))
}

/** Makes an asset of the skim file, and of nothing else in the model's folder. */
abstract class BundleModel : DefaultTask() {
    @get:InputFile abstract val model: RegularFileProperty

    @get:OutputDirectory abstract val assets: DirectoryProperty

    @TaskAction
    fun copy() {
        model.get().asFile.copyTo(assets.file("skim.tflite").get().asFile, overwrite = true)
    }
}

androidComponents {
    onVariants { variant ->
        val bundle =
            tasks.register<BundleModel>("${variant.name}SkimModel") {
                model.set(rootProject.file("../export/sst/skim.tflite"))
            }
        variant.sources.assets?.addGeneratedSourceDirectory(bundle, BundleModel::assets)
    }
}
